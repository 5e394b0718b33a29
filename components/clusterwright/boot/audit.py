"""The API server's audit policy: our own, or the user's with a rule that keeps Secrets out of the log."""

from pathlib import Path
from typing import Any, TypeVar

import yaml

from clusterwright.addons.documents import to_yaml
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.cluster import ClusterSpec
from clusterwright.spec.hardening import Audit
from clusterwright.spec.project_files import read_project_file

_S = TypeVar("_S", bound=ClusterSpec[Any])

_LARGEST_POLICY = 64 * 1024
_TOO_LARGE = "is too large for a boot payload; list fewer rules"
_HEADER = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy"}
_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_RULE_KEYS = (
    *("level", "users", "userGroups", "verbs", "resources", "namespaces", "nonResourceURLs"),
    *("omitStages", "omitManagedFields"),
)
# The body of each of these requests, or of its reply, holds a secret or a token.
_NO_SECRET_BODIES = {
    "level": "Metadata",
    "resources": [
        {"group": "", "resources": ["secrets", "serviceaccounts/token"]},
        {"group": "authentication.k8s.io", "resources": ["tokenreviews"]},
    ],
}
# Health checks and heartbeats would push everything else out of a log whose size is limited.
_OUR_RULES = [
    {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*"]},
    {
        "level": "None",
        "verbs": ["get", "update"],
        "resources": [{"group": "coordination.k8s.io", "resources": ["leases"]}],
        "namespaces": ["kube-system", "kube-node-lease"],
    },
    {"level": "Metadata"},
]


def policy_of(audit: Audit) -> str:
    """`audit` must come from a spec that has been through `with_policy_text`."""
    return audit.policy or to_yaml([{**_HEADER, "omitStages": ["RequestReceived"], "rules": _OUR_RULES}])


def with_policy_text(spec: _S, project: Path) -> _S:
    """Puts the policy's text in place of its path, so that an edit of the file counts as an edit of the key."""
    audit = spec.kubernetes.audit
    if not (isinstance(audit, Audit) and audit.policy is not None):
        return spec
    try:
        text = _without_secret_bodies(read_project_file(project, audit.policy, _LARGEST_POLICY, _TOO_LARGE))
    except ValueError as error:
        raise SpecError([Problem("kubernetes.audit.policy", str(error), audit.policy)]) from None
    kubernetes = spec.kubernetes.model_copy(update={"audit": audit.model_copy(update={"policy": text})})
    return spec.model_copy(update={"kubernetes": kubernetes})


def _without_secret_bodies(text: str) -> str:
    """An API server does not start with a broken policy, so this also raises ValueError for the usual mistakes."""
    try:
        policy = yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise ValueError(f"is not one YAML document (line {line}); correct it") from None
    if not (isinstance(policy, dict) and all(policy.get(key) == value for key, value in _HEADER.items())):
        raise ValueError("must begin with `apiVersion: audit.k8s.io/v1` and `kind: Policy`")
    if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.SafeLoader)):
        raise ValueError("uses a YAML alias; write that part out")
    rules = policy.get("rules")
    if not (rules and isinstance(rules, list) and all(isinstance(rule, dict) for rule in rules)):
        raise ValueError("must list `rules`, such as `- {level: Metadata}`")
    for number, rule in enumerate(rules, start=1):
        if rule.get("level") not in _LEVELS:
            raise ValueError(f"rule {number} has the level {rule.get('level')}; use one of {', '.join(_LEVELS)}")
        # The API server ignores a misspelt key, and the rule would then match more requests than it was meant to.
        if unknown := [key for key in rule if key not in _RULE_KEYS]:
            raise ValueError(f"rule {number} has the unknown key {unknown[0]}; use one of {', '.join(_RULE_KEYS)}")
    # The first rule that matches a request decides its level.
    with_bodies = [index for index, rule in enumerate(rules) if rule["level"].startswith("Request")]
    if with_bodies:
        rules.insert(with_bodies[0], _NO_SECRET_BODIES)
    return to_yaml([policy])

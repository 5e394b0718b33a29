"""The admission policies that give each new pod of a service account a token, and tell AWS's SDKs what to do with it.

A policy can be run twice on one pod, so each of its patches adds only what is missing. They are JSON patches, because
an apply configuration can neither write a projected volume nor cope with a variable that a container sets twice.
"""

import json
from collections.abc import Iterator, Sequence

from clusterwright.addons.addon import POD_ROLES, Addon, Facts, system_rules
from clusterwright.addons.documents import Document
from clusterwright.layout.pod_issuer import AUDIENCE, role_arn, role_name
from clusterwright.spec import AwsCluster, Spec
from clusterwright.spec.pod_role_checks import FEATURE, feature_api
from clusterwright.spec.pod_roles import PodRole

TOKEN_FOLDER = "/var/run/secrets/clusterwright-aws"
_VOLUME = "clusterwright-aws-token"
_TOKEN_SECONDS = 3600
# The kubelet gives the file to the pod's user or fsGroup if it has one. Otherwise this mode lets any user read it.
_TOKEN_MODE = 0o644
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")


def pod_roles_addon(spec: Spec) -> Addon | None:
    if not (isinstance(spec, AwsCluster) and (roles := spec.aws.pod_roles)):
        return None
    kubernetes, region, api = spec.kubernetes, spec.aws.region, feature_api(spec.kubernetes.version.minor)

    def objects(facts: Facts) -> Iterator[Document]:
        for name, role in roles.items():
            arn = role_arn(role_name(spec.name, name, facts.cluster_id), region, facts.account, facts.cluster_id)
            header = {"apiVersion": api, "metadata": {"name": (policy := f"clusterwright-pod-role-{name}")}}
            yield {**header, "kind": FEATURE, "spec": _policy(role, arn, region)}
            yield {**header, "kind": f"{FEATURE}Binding", "spec": {"policyName": policy}}

    return Addon(
        POD_ROLES,
        "the admission policies of the pods' roles",
        [api, {name: [role.namespace, role.service_account] for name, role in roles.items()}],
        system_rules(min(kubernetes.ready_timeout, 5 * 60)),
        [lambda facts: list(objects(facts))],
        comes_with_cluster=not kubernetes.wait_for_ready,
    )


def _policy(role: PodRole, arn: str, region: str) -> Document:
    variables = {
        "AWS_ROLE_ARN": arn,
        "AWS_WEB_IDENTITY_TOKEN_FILE": f"{TOKEN_FOLDER}/token",
        "AWS_STS_REGIONAL_ENDPOINTS": "regional",
        **dict.fromkeys(_REGIONS, region),
    }
    patches = [_add_volume()]
    for containers in ("initContainers", "containers"):
        patches += [_add_mount(containers), _add_variables(containers, variables)]
    # A static pod's mirror has no account, and must not count as `default`, because it may not have a token.
    is_named = f'object.spec.?serviceAccountName.orValue("") == "{role.service_account}"'
    return {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": role.namespace}},
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ],
        },
        "matchConditions": [{"name": "service-account", "expression": is_named}],
        "failurePolicy": "Fail",
        "reinvocationPolicy": "IfNeeded",  # A webhook may add a container later.
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}} for patch in patches],
    }


def _add_volume() -> str:
    token = {"audience": AUDIENCE, "expirationSeconds": _TOKEN_SECONDS, "path": "token"}
    projected = {"defaultMode": _TOKEN_MODE, "sources": [{"serviceAccountToken": token}]}
    volume, present = _literal({"name": _VOLUME, "projected": projected}), "object.spec.?volumes.orValue([])"
    patch = f'JSONPatch{{op: "add", path: "/spec/volumes", value: {present} + [{volume}]}}'
    return f'{present}.exists(v, v.name == "{_VOLUME}") ? [] : [{patch}]'


def _add_mount(containers: str) -> str:
    mount = _literal({"name": _VOLUME, "mountPath": TOKEN_FOLDER, "readOnly": True})
    present = "c.?volumeMounts.orValue([])"
    missing = f'{present}.exists(m, m.mountPath == "{TOKEN_FOLDER}") ? [] : [{mount}]'
    return _set_in_each(containers, "volumeMounts", f"{present} + ({missing})")


def _add_variables(containers: str, variables: dict[str, str]) -> str:
    """Ours come first, so that the container's own can refer to them. Either of its regions rules out both of ours."""

    def unless_set(name: str, rivals: Sequence[str]) -> str:
        entry = _literal({"name": name, "value": variables[name]})
        return f"({present}.exists(e, e.name in {json.dumps(rivals)}) ? [] : [{entry}])"

    present = "c.?env.orValue([])"
    missing = [unless_set(name, _REGIONS if name in _REGIONS else [name]) for name in variables]
    return _set_in_each(containers, "env", " + ".join([*missing, present]))


def _set_in_each(containers: str, field: str, value: str) -> str:
    """`value` calls the container `c`."""
    patch = f'JSONPatch{{op: "add", path: "/spec/{containers}/" + string(i) + "/{field}", value: {value}}}'
    return f"object.spec.?{containers}.orValue([]).transformList(i, c, {patch})"


def _literal(value: object) -> str:
    """Kubernetes' CEL refuses a map whose values differ in type, unless each is `dyn`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}": dyn({_literal(item)})' for key, item in value.items()) + "}"
    return f"[{', '.join(map(_literal, value))}]" if isinstance(value, list) else json.dumps(value)

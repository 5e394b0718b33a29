"""`aws.podRoles` and `aws.podIssuer`."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator

from clusterwright.spec.base import Model
from clusterwright.spec.values import Distinct, Flag, Name, ShownIfKnown, borrowed, is_computed, matching, shown

POLICY_VERSION = "2012-10-17"
_LONGEST_POLICY = 10_240  # IAM's limit for a role's inline policies
_MOST_ATTACHED = 20
_LONGEST_URL = 200  # IAM allows 255 characters, and we add a path to it.
_EITHER_OR = (("Action", "NotAction"), ("Resource", "NotResource"))
_STATEMENT_KEYS = ("Sid", "Effect", "Condition", *(key for pair in _EITHER_OR for key in pair))
_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_CLUSTERS_BUCKET = re.compile(r"/clusterwright-[a-z0-9]{12}-pod-issuer(\.s3[.-]|/|$)")

PolicyArn = Annotated[
    Any, borrowed(r"arn:aws[a-z-]*:iam::([0-9]{12}|aws):policy/\S+", "must be the ARN of an IAM policy"), ShownIfKnown
]


def _all_shown(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _all_shown(item) for key, item in value.items()}
    return [*map(_all_shown, value)] if isinstance(value, list | tuple) else shown(value)


def _policy(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or "Statement" not in value or value.keys() - {"Version", "Id", "Statement"}:
        raise ValueError("must be a policy as a map, with Statement, and at most Version and Id beside it")
    if value.get("Version", POLICY_VERSION) != POLICY_VERSION:
        raise ValueError(f'its Version must be "{POLICY_VERSION}"; write that in quotes, or leave it out')
    statements = value["Statement"] if isinstance(value["Statement"], list) else [value["Statement"]]
    for number, statement in enumerate(statements, 1):
        if fault := _fault_in(statement):
            raise ValueError(f"its statement number {number} {fault}")
    policy = {"Version": POLICY_VERSION, **value, "Statement": statements}
    try:
        size = len(json.dumps(_all_shown(policy), separators=(",", ":")))
    except TypeError:
        raise ValueError("may hold only maps, lists, text, numbers and booleans; put a date in quotes") from None
    if size > _LONGEST_POLICY:
        raise ValueError(f"has {size} characters, and IAM allows {_LONGEST_POLICY}; move a part to policyArns")
    return policy


def _fault_in(statement: Any) -> str:
    if not isinstance(statement, dict):
        return "must be a map with Effect, Action and Resource"
    if unknown := [key for key in statement if key not in _STATEMENT_KEYS]:
        return f"has {unknown[0]}, which a role's policy cannot have; use {', '.join(_STATEMENT_KEYS)}"
    if statement.get("Effect") not in ("Allow", "Deny"):
        return "needs an Effect; write Allow or Deny"
    for pair in _EITHER_OR:
        given = [statement[key] for key in pair if key in statement]
        items = given[0] if given and isinstance(given[0], list) else given
        if len(given) != 1 or not items or not all(is_computed(item) or isinstance(item, str) for item in items):
            return f"needs either {' or '.join(pair)}; give one, as text or as a list of texts"
        start, example = ("arn:", "arn:aws:s3:::uploads/*") if "Resource" in pair else (":", "s3:GetObject")
        if wrong := [item for item in items if isinstance(item, str) and item != "*" and start not in item]:
            return f"has {wrong[0]} in its {pair[0]}; write it in full, as in {example}"
    return ""


def attachable(arns: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(arns) > _MOST_ATTACHED:
        raise ValueError(f"lists {len(arns)} policies; merge them into at most {_MOST_ATTACHED}")
    return arns


def _self_hosted(url: str) -> str:
    """With a `url` the cluster deletes its bucket, and would go on trusting a name that anyone can claim."""
    if _CLUSTERS_BUCKET.search(url):
        raise ValueError("is a bucket that a cluster makes and deletes; leave url out to use this cluster's own")
    return url.rstrip("/")


class PodRole(Model):
    namespace: Name
    """The namespace of the service account."""
    service_account: Annotated[
        str,
        PlainValidator(
            matching(rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*", "must be one service account's name, as in web")
        ),
    ]
    """The service account whose pods get the role. You create it yourself, and it needs no annotation."""
    policy_arns: Annotated[tuple[PolicyArn, ...], Distinct, AfterValidator(attachable)] = ()
    """The managed policies to attach to the role. Any other is detached."""
    policy: (
        Annotated[dict[str, Any], PlainValidator(_policy, dict[str, Any]), PlainSerializer(_all_shown, Any)] | None
    ) = None
    """The role's own policy, written as a map."""


class PodIssuer(Model):
    url: (
        Annotated[
            str,
            PlainValidator(
                matching(
                    rf"(?=.{{1,{_LONGEST_URL}}}$)https://{_LABEL}(\.{_LABEL})+(/[A-Za-z0-9_.~-]+)*/?",
                    f"must be an https URL of at most {_LONGEST_URL} characters, with a lower-case host, "
                    "and no login, port or query, as in https://oidc.example.com/dev",
                )
            ),
            AfterValidator(_self_hosted),
        ]
        | None
    ) = None
    """Where you host the issuer's two documents. By default the cluster makes a public bucket for them."""
    accept_only: Flag = False
    """If true, the API servers accept the issuer's tokens, but sign none. A running cluster needs this edit first."""

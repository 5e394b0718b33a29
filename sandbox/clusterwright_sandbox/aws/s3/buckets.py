"""Reads moto's buckets: whose they are, and what their policies and the public access blocks allow."""

import json
from typing import Any

from moto.backends import get_backend

from clusterwright_sandbox.aws.iam.language import Document, Statement, listed
from clusterwright_sandbox.aws.inventory import backends

# A statement for everyone is not public if it is limited by one of these.
_NARROWING_KEYS = (
    *("aws:principalaccount", "aws:principalarn", "aws:principalorgid", "aws:sourceaccount", "aws:sourcearn"),
    *("aws:sourceip", "aws:sourcevpc", "aws:sourcevpce", "aws:userid"),
)


def bucket_called(name: str) -> Any:
    """Returns the bucket of any account that has this name, or None."""
    return next((s3.buckets[name] for s3 in backends("s3") if name in s3.buckets), None)


def is_blocked(bucket: Any, setting: str) -> bool:
    """A setting counts if either the bucket or its account has it."""
    accounts: Any = get_backend("s3control")
    blocks = bucket.public_access_block, accounts[bucket.account_id]["aws"].public_access_block
    return any(block and getattr(block, setting) for block in blocks)


def is_public(policy: Document) -> bool:
    return any(map(_is_for_everyone, listed(policy.get("Statement", []))))


def policy_towards(bucket: Any, account: str) -> Document:
    """Under RestrictPublicBuckets, a public policy grants nothing to anyone outside the bucket's account."""
    policy: Document = json.loads(bucket.policy or "{}")
    if account != bucket.account_id and is_public(policy) and is_blocked(bucket, "restrict_public_buckets"):
        return {"Statement": [one for one in listed(policy["Statement"]) if one["Effect"] == "Deny"]}
    return policy


def _is_for_everyone(statement: Statement) -> bool:
    principal = statement.get("Principal", {})
    named = listed(principal.get("AWS", []) if isinstance(principal, dict) else principal)
    is_narrowed = any(
        key.lower() in _NARROWING_KEYS and "Not" not in test and not {"*", "0.0.0.0/0"} & {*map(str, listed(value))}
        for test, keys in statement.get("Condition", {}).items()
        for key, value in keys.items()
    )
    return statement["Effect"] == "Allow" and "*" in named and not is_narrowed

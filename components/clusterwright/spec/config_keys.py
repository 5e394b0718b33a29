"""Checks the stack's keys outside the spec: the secrets that the spec names, and settings that would be ignored."""

import re
from collections.abc import Collection, Iterator

from clusterwright.spec.cluster import Spec
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.problems import Problem

# These blocks are optional. If one is indented too little, the spec stays valid and silently loses that block, along
# with any machines in it.
_OPTIONAL_BLOCKS = ("api", "backup", "controlPlane", "machineDefaults", "pools", "protect", "teardown")
_OUTSIDE_THE_SPEC = f"would be ignored; indent it under {CONFIG_KEY}"


def find_key(name: str, project: str, keys: Collection[str]) -> str | None:
    """Returns the key in `keys` that `name` refers to, or None.

    `pulumi config set` puts a bare name in the project's namespace, so that form is tried too.
    """
    return next((key for key in (name, f"{project}:{name}", f"clusterwright:{name}") if key in keys), None)


def stack_problems(plain: Collection[str], secret: Collection[str], project: str = "") -> Iterator[Problem]:
    if CONFIG_KEY in secret:
        yield Problem(CONFIG_KEY, "holds an encrypted value; move that to a key of its own, and write {secret: key}")
    for key in sorted([*plain, *secret]):
        if find_key("aws", project, [key.partition(".")[0]]):
            remedy = f"indent the spec's block under {CONFIG_KEY}, and write each provider setting as in aws:profile"
            yield Problem(key, f"would be ignored; {remedy}")
        elif key in plain and _is_meant_for_the_spec(key, project):
            remedy = f"remove it, and run `pulumi config set --path {CONFIG_KEY}.KEY VALUE`"
            yield Problem(key, f"would be ignored; {remedy}")
    for block in _OPTIONAL_BLOCKS:
        if misplaced := find_key(block, project, plain):
            yield Problem(misplaced, _OUTSIDE_THE_SPEC)


def _is_meant_for_the_spec(key: str, project: str) -> bool:
    """Whether `key` comes from a mistaken `pulumi config set` that was meant to edit the spec.

    Without --path, Pulumi takes the whole path as the key's name. Without `clusterwright:`, it uses the project's
    namespace.
    """
    without_path = re.sub(r"(?<=cluster)[.\[][^:]*$", "", key)
    return key != CONFIG_KEY and find_key("cluster", project, [without_path]) is not None


def margin_problems(document: object) -> Iterator[Problem]:
    """Reports `aws:*` keys and blocks of the spec at the top level of the stack file, where the engine ignores them.

    A block that the spec also has is allowed there, because it may exist only to hold a YAML anchor.
    """
    for key in document if isinstance(document, dict) else ():
        if str(key).startswith("aws:"):
            yield Problem(key, "would be ignored; indent it under config")
    config = document.get("config") if isinstance(document, dict) else None
    if isinstance(document, dict) and isinstance(config, dict) and isinstance(spec := config.get(CONFIG_KEY), dict):
        yield from (
            Problem(block, _OUTSIDE_THE_SPEC) for block in _OPTIONAL_BLOCKS if block in document and block not in spec
        )


def secret_problems(spec: Spec, project: str, plain: Collection[str], secret: Collection[str]) -> Iterator[Problem]:
    for field, name in spec.secret_references():
        if not find_key(name, project, secret):
            cause = "is not encrypted" if find_key(name, project, plain) else "is not set"
            yield Problem(field, f"the key {name} {cause}; run `pulumi config set --secret {name}`")

"""The stack's other keys: the secrets that a spec names, and settings that would be ignored."""

import re
from collections.abc import Collection, Iterator

from clusterwright.spec.cluster import Spec
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.problems import Problem

# A spec is valid without these, so one that slips out of it would silently take its machines along.
_BLOCKS = ("api", "controlPlane", "machineDefaults", "pools", "protect", "teardown")
_SLIPPED = f"would be ignored; indent it under {CONFIG_KEY}"


def find_key(name: str, project: str, keys: Collection[str]) -> str | None:
    """`pulumi config set` puts a bare name in the project's namespace."""
    return next((key for key in (name, f"{project}:{name}", f"clusterwright:{name}") if key in keys), None)


def stack_problems(plain: Collection[str], secret: Collection[str], project: str = "") -> Iterator[Problem]:
    if CONFIG_KEY in secret:
        yield Problem(CONFIG_KEY, "holds an encrypted value; move that to a key of its own, and write {secret: key}")
    for key in sorted([*plain, *secret]):
        if key.startswith("aws:"):
            yield Problem(
                key,
                "would be ignored, as the region comes from the spec and credentials from the environment; "
                "remove it, and use aws.region, aws.tags or AWS_PROFILE",
            )
        elif key in plain and _is_meant_for_the_spec(key, project):
            remedy = f"remove it, and run `pulumi config set --path {CONFIG_KEY}.KEY VALUE`"
            yield Problem(key, f"would be ignored; {remedy}")
    for block in _BLOCKS:
        if slipped := find_key(block, project, plain):
            yield Problem(slipped, _SLIPPED)


def _is_meant_for_the_spec(key: str, project: str) -> bool:
    """`pulumi config set` takes a path for a name without --path, and uses the project's namespace without ours."""
    without_path = re.sub(r"(?<=cluster)[.\[][^:]*$", "", key)
    return key != CONFIG_KEY and find_key("cluster", project, [without_path]) is not None


def margin_problems(document: object) -> Iterator[Problem]:
    """The engine passes over a stack file's unknown top keys. One that the spec has too may only hold an anchor."""
    config = document.get("config") if isinstance(document, dict) else None
    if isinstance(document, dict) and isinstance(config, dict) and isinstance(spec := config.get(CONFIG_KEY), dict):
        yield from (Problem(block, _SLIPPED) for block in _BLOCKS if block in document and block not in spec)


def secret_problems(spec: Spec, project: str, plain: Collection[str], secret: Collection[str]) -> Iterator[Problem]:
    for field, name in spec.secret_references():
        if not find_key(name, project, secret):
            cause = "is not encrypted" if find_key(name, project, plain) else "is not set"
            yield Problem(field, f"the key {name} {cause}; run `pulumi config set --secret {name}`")

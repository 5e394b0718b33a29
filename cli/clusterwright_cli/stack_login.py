"""Finds the AWS login that a stack uses, so that a command can act as the same identity as Pulumi does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clusterwright.aws.login import login_of
from clusterwright.contract.login import ACT_AS
from clusterwright.contract.ownership import IDENTITY
from clusterwright.spec import SpecError
from clusterwright.spec.aws_keys import aws_keys, read_settings
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import holds_ciphertext
from clusterwright.spec.yaml_text import load_yaml, read_limited
from clusterwright_cli.errors import UsageError
from clusterwright_cli.pulumi_stack import resources_of


@dataclass(frozen=True)
class StackLogin:
    stack: str
    settings: Mapping[str, Any]  # empty if the environment alone supplies the credentials
    region: str  # empty if the stack file does not say


def find_login(stack: str | None, cluster_id: str | None) -> StackLogin | None:
    """Without `stack`, returns the login that all AWS stacks of the current folder share, if they have one."""
    if stack:
        return _named(stack, cluster_id)
    files = sorted(_file_of("*").parent.glob("Pulumi.*.yaml"))
    # `audit` is for when things have gone wrong, so a mistake in a project that has no such key must not stop it.
    if not any(_may_have_keys(file) for file in (Path("Pulumi.yaml"), *files)):
        return None
    names = [file.name.removeprefix("Pulumi.").removesuffix(".yaml") for file in files]
    logins = {name: _stated(keys) for name in names if (keys := _keys_of(name)) is not None}
    if all(login == {} for login in logins.values()):
        return None
    first, *others = logins
    if any(logins[first] is None or logins[other] != logins[first] for other in others):
        raise UsageError(
            f"The stacks here do not all use the same AWS credentials. Give --stack, with one of {', '.join(logins)}."
        )
    stated = logins[first]
    return StackLogin(first, stated, _region_of(first)) if stated else _named(first, cluster_id)


def _named(stack: str, cluster_id: str | None) -> StackLogin:
    """The stack file comes before the state, because the recorded login may have stopped working.

    But an explicit provider, an encrypted key, or a key from an ESC environment can be read only from the state.
    """
    recorded, file = _recorded(stack, cluster_id), _file_of(stack)
    if not (recorded or file.exists()):
        raise UsageError(f"--stack {stack}: there is no {file}. Run this in the project's folder.")
    logins = list(recorded.values()) or [{}]
    if not all(map(_is_explicit, logins)):
        stated = _stated(_keys_of(stack) or {})
        if stated is None and not recorded:
            raise UsageError(
                f"{file} has an encrypted aws:* key, and `pulumi stack export --show-secrets` shows no cluster "
                "to take it from. Log in to the state, or set AWS_PROFILE and run this in another folder."
            )
        logins = [login if _is_explicit(login) else stated or login for login in logins]
    if any(login != logins[0] for login in logins):
        ids = ", ".join(recorded)
        raise UsageError(f"The clusters of stack {stack} use different AWS credentials. Give --id, with one of {ids}.")
    return StackLogin(stack, logins[0], _region_of(stack))


def _is_explicit(login: Mapping[str, Any]) -> bool:
    return "providerAccount" in login


def _file_of(stack: str) -> Path:
    """A project that `init` did not write may keep its stack files anywhere, and by default beside Pulumi.yaml."""
    try:
        project = load_yaml(read_limited(Path("Pulumi.yaml")), "Pulumi.yaml")
    except SpecError:
        project = None
    folder = str(project.get("stackConfigDir") or "") if isinstance(project, dict) else "stacks"
    return Path(folder, f"Pulumi.{stack.rpartition('/')[2]}.yaml")


def _may_have_keys(file: Path) -> bool:
    return file.is_file() and bool(re.search(rb"(?<![\w:])aws:[a-z]", read_limited(file)))


def _region_of(stack: str) -> str:
    try:
        return str(_config_in(_file_of(stack))[CONFIG_KEY]["aws"]["region"])
    except (LookupError, TypeError):
        return ""


def _config_in(file: Path) -> dict[str, Any]:
    document = load_yaml(read_limited(file), str(file)) if file.exists() else None
    config = document.get("config") if isinstance(document, dict) else None
    return {str(key): value for key, value in config.items()} if isinstance(config, dict) else {}


def _keys_of(stack: str) -> dict[str, Any] | None:
    """Returns the stack's `aws:*` keys, with those that Pulumi.yaml sets for every stack, or None for another cloud."""
    config = _config_in(_file_of(stack))
    cluster = config.get(CONFIG_KEY)
    if isinstance(cluster, dict) and "aws" not in cluster:
        return None
    shared = {
        key: value["value"] if isinstance(value, dict) and "value" in value else value
        for key, value in aws_keys(_config_in(Path("Pulumi.yaml"))).items()
    }
    return shared | aws_keys(config)


def _stated(keys: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Returns None if a value is encrypted."""
    return None if holds_ciphertext(dict(keys)) else login_of(read_settings(keys))


def _recorded(stack: str, cluster_id: str | None) -> dict[str, Mapping[str, Any]]:
    """Returns the logins in the state by cluster id, or only that of `cluster_id` if the state has it."""
    logins = {
        item["outputs"]["clusterId"]: item["inputs"].get(ACT_AS, {}).get("settings", {})
        for item in _resources(stack)
        if item["type"] == IDENTITY.token and item["outputs"]["cloud"] == "aws"
    }
    return {key: login for key, login in logins.items() if key == cluster_id} or logins


def _resources(stack: str) -> list[dict[str, Any]]:
    try:
        return resources_of(stack)
    except UsageError:
        return []

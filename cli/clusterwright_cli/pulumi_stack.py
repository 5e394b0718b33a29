"""Reads a stack through the `pulumi` command, which knows its backend and can decrypt it."""

import json
import subprocess
from typing import Any

from clusterwright_cli.errors import UsageError

_SECONDS = 120
_SECRET_MARK = "4dabf18193072939515e22adb298388d"  # the key by which an export shows that a value is a secret


def resources_of(stack: str | None) -> list[dict[str, Any]]:
    """Returns the resources of the state, with their secrets decrypted."""
    return list(_plain(_ask(["stack", "export"], stack)["deployment"].get("resources") or []))


def config_of(stack: str | None) -> dict[str, str]:
    return {key: entry.get("value", "") for key, entry in _ask(["config", "--json"], stack).items()}


def _ask(arguments: list[str], stack: str | None) -> Any:
    command = ["pulumi", *arguments, "--show-secrets", "--non-interactive", *([f"--stack={stack}"] if stack else [])]
    try:
        done = subprocess.run(command, input="", capture_output=True, text=True, timeout=_SECONDS, check=False)
    except FileNotFoundError:
        raise UsageError("This command reads the stack through `pulumi`, which is not on the path.") from None
    except subprocess.TimeoutExpired:
        raise UsageError(f"Pulumi's state backend did not answer in {_SECONDS} seconds. Run this again.") from None
    if done.returncode:
        # The rest is Pulumi's own advice, which is for someone who starts a new project.
        cause = done.stderr.strip().removeprefix("error: ").partition(". If you")[0].rstrip(".")
        raise UsageError(
            f"Pulumi cannot read the stack: {cause}. Run this in the project's folder, and select a stack or give "
            "--stack. If its state is lost, see docs/disaster-recovery.md."
        )
    return json.loads(done.stdout)


def _plain(value: Any) -> Any:
    if isinstance(value, dict) and _SECRET_MARK in value and "plaintext" in value:
        return _plain(json.loads(value["plaintext"]))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [*map(_plain, value)] if isinstance(value, list) else value

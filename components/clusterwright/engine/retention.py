"""Finds the resources that Pulumi will drop from the state without deleting them, because of `retain_on_delete`.

The engine shows a program only the outputs in its state. Nor can a component note the option as it declares a resource,
because a transform may set it afterwards. So this asks the `pulumi` command, which takes about a second.
"""

import json
import subprocess
from typing import Any, cast

import pulumi

from clusterwright.contract.base import Outputs, ResourceType

_SECONDS = 60


def retained(resource_type: ResourceType[Any, Outputs, Any]) -> list[Outputs] | None:
    """Returns their outputs, in which secrets are still encrypted. Returns None if the state could not be read."""
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    command = ["pulumi", "stack", "export", "--non-interactive", f"--stack={stack}"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=True)
        resources = json.loads(done.stdout)["deployment"]["resources"]
    except (OSError, subprocess.SubprocessError, ValueError, KeyError):
        return None
    return [
        cast(Outputs, resource["outputs"])
        for resource in resources
        if resource["type"] == resource_type.token and resource.get("retainOnDelete")
    ]

"""A workspace becomes `active` before its Power Edge Router does. Only a network and a connection need the router."""

from clusterwright_provider.base.progress import Failure, Progress, Wait
from clusterwright_provider.powervs.api import IbmApi, unless_gone

UNKNOWN_WORKSPACE = "unknown"  # PowerVS learns of a workspace later than the resource controller does
_SECONDS = 60 * 60
_STARTING = (UNKNOWN_WORKSPACE, "inactive", "configuring")


def router_state(api: IbmApi, zone: str, workspace: str) -> str:
    """Returns the router's state, or an empty string if the workspace has no router."""
    found = unless_gone(lambda: api.power("GET", zone, "/v1/workspaces/{}", workspace))
    if found is None:
        return UNKNOWN_WORKSPACE
    return str((found["details"].get("powerEdgeRouter") or {}).get("state", ""))


def await_router(api: IbmApi, zone: str, workspace: str, progress: Progress) -> None:
    """Even a borrowed workspace may be too new to have its router."""
    wait, router = Wait(progress, _SECONDS), f"Power Edge Router of workspace {workspace}"
    while (state := router_state(api, zone, workspace)) in _STARTING:
        api.memory.pace.pause(wait, f"the {router} ({state})")
    if state == "error":
        raise Failure(
            f"The {router} is in state error. If this stack made the workspace, and it has no network yet, "
            "`pulumi up` deletes it and tries again. Otherwise ask IBM to repair the router."
        )

"""A workspace becomes `active` before its Power Edge Router does. Creating a network in between fails."""

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.api import IbmApi, unless_gone


def router_state(api: IbmApi, zone: str, workspace: str) -> str:
    """Returns the router's state, or an empty string if the workspace has no router."""
    found = unless_gone(lambda: api.power("GET", zone, "/v1/workspaces/{}", workspace))
    if found is None:
        return "unknown"
    return str((found["details"].get("powerEdgeRouter") or {}).get("state", ""))


def awaited_router(api: IbmApi, zone: str, workspace: str) -> str:
    """Returns what to wait for, or an empty string. Even a borrowed workspace may be too new to have its router."""
    state = router_state(api, zone, workspace)
    if state == "error":
        raise Failure(f"The Power Edge Router of workspace {workspace} is in state error. Ask IBM to repair it.")
    return f"the Power Edge Router of workspace {workspace} ({state})" if state in ("configuring", "unknown") else ""

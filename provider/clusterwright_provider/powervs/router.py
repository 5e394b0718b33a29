"""A workspace is `active` before its Power Edge Router is, and a network made in between fails."""

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.api import IbmApi, unless_gone


def router_state(api: IbmApi, zone: str, workspace: str) -> str:
    """Empty for a workspace that has none."""
    found = unless_gone(lambda: api.power("GET", zone, "/v1/workspaces/{}", workspace))
    if found is None:
        return "unknown"
    return str((found["details"].get("powerEdgeRouter") or {}).get("state", ""))


def awaited_router(api: IbmApi, zone: str, workspace: str) -> str:
    """What to wait for. A borrowed workspace may be as new as one of ours."""
    state = router_state(api, zone, workspace)
    if state == "error":
        raise Failure(f"The Power Edge Router of workspace {workspace} is in state error. Ask IBM to repair it.")
    return f"the Power Edge Router of workspace {workspace} ({state})" if state in ("configuring", "unknown") else ""

"""PowerVS does not document its answer for something that is gone, and may say 403 or 500 in place of 404.

Such an error never counts as "not found" by itself. Another call has to confirm it.
"""

from clusterwright_provider.powervs.replies import Item

DELETED_STATES = ("removed", "pending_reclamation")


def is_being_deleted(workspace: Item) -> bool:
    """A workspace may stay `active` until its delete has finished. Only its last operation then shows the delete."""
    last = workspace.get("last_operation") or {}
    return workspace["state"] == "pending_removal" or (last.get("type"), last.get("state")) == ("delete", "in progress")


def is_out_of_service(workspace: Item) -> bool:
    """Whether the resource controller shows a workspace that never came into service, or has left it for good.

    A workspace that was suspended, or whose update failed, may still hold machines. So it does not count.
    """
    state, last = workspace["state"], workspace.get("last_operation") or {}
    if state in (*DELETED_STATES, "pre_provisioning", "provisioning") or is_being_deleted(workspace):
        return True
    if state == "inactive":
        return last.get("type") == "create" and last.get("state") != "succeeded"
    return state == "failed" and last.get("type") != "update"

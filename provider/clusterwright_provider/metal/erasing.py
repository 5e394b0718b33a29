"""Fully erases a host that has held the cluster's keys, and keeps the host from Ironic's other users until then."""

from clusterwright.metal.marks import RETIRED_REASON
from clusterwright_provider.metal.api import Body, Ironic
from clusterwright_provider.metal.nodes import Node, mark_with, set_to

# `erase_devices_express` would fall back on a metadata wipe for any disk that is not NVMe.
FULL_ERASE = [{"interface": "deploy", "step": "erase_devices"}]


def note_of_erase(node: Node) -> Body:
    """Returns the change to make before requesting an erase. It lets a later run work out how the erase ended."""
    return mark_with("eraseAfter", node["provision_updated_at"])


def has_been_erased(ironic: Ironic, node: Node) -> bool:
    """Returns whether the erase succeeded. The node must be at rest, and have the note from `note_of_erase`.

    The state `manageable` is no proof: a node also has it before the erase, and after someone has cleared a failure.
    So we also check that `provision_updated_at` has changed, as it does with each change of state, and that the list
    of clean steps is empty. Ironic empties that list only if every step succeeded.
    """
    if node.state != "manageable" or node["provision_updated_at"] == node.mark["eraseAfter"]:
        return False
    internal = ironic.call("GET", f"/nodes/{node.id}?fields=uuid,driver_internal_info")["driver_internal_info"]
    return "clean_steps" in internal and not internal["clean_steps"]


def retirement(node: Node, *, holds_keys: bool) -> list[Body]:
    """Returns the changes that keep a node retired for as long as it holds the keys.

    Our claim is not enough, because Ironic drops it when it undeploys. Ironic never offers a retired node to anyone.
    """
    if holds_keys and not node["retired"] and node.state != "available":
        return [set_to("/retired", True), set_to("/retired_reason", RETIRED_REASON)]
    if not holds_keys and node["retired"] and node["retired_reason"] == RETIRED_REASON:
        return [set_to("/retired", False)]
    return []

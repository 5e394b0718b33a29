"""The full erase of a host that has held the cluster's keys, and keeping it from other users until then."""

from clusterwright.metal.marks import RETIRED_REASON
from clusterwright_provider.metal.api import Body, Ironic
from clusterwright_provider.metal.nodes import Node, mark_with, set_to

# `erase_devices_express` would fall back on a metadata wipe for any disk that is not NVMe.
FULL_ERASE = [{"interface": "deploy", "step": "erase_devices"}]


def note_of_erase(node: Node) -> Body:
    """Written before the erase is requested. It lets a later run tell how an erase ended that it did not watch."""
    return mark_with("eraseAfter", node["provision_updated_at"])


def has_been_erased(ironic: Ironic, node: Node) -> bool:
    """For a node at rest that has that note.

    A node is `manageable` before an erase too, and again once someone has cleared a failure. Ironic changes the time
    with each change of state, and keeps the list of steps unless they all succeeded.
    """
    if node.state != "manageable" or node["provision_updated_at"] == node.mark["eraseAfter"]:
        return False
    internal = ironic.call("GET", f"/nodes/{node.id}?fields=uuid,driver_internal_info")["driver_internal_info"]
    return "clean_steps" in internal and not internal["clean_steps"]


def retirement(node: Node, *, holds_keys: bool) -> list[Body]:
    """Ironic drops our claim as it undeploys, but it never offers a retired node to anyone."""
    if holds_keys and not node["retired"] and node.state != "available":
        return [set_to("/retired", True), set_to("/retired_reason", RETIRED_REASON)]
    if not holds_keys and node["retired"] and node["retired_reason"] == RETIRED_REASON:
        return [set_to("/retired", False)]
    return []

"""Keeps the network settings of a node that we enrolled up to date. A borrowed node's are its owner's."""

from clusterwright.changes.values import digest
from clusterwright_provider.metal.api import Body
from clusterwright_provider.metal.declared import NO_NEUTRON, RAMDISK_MARK, Host
from clusterwright_provider.metal.nodes import Node, mark_with, set_to

NEEDS_NEUTRON = ("flat", "neutron")
_ACCEPTS_ANOTHER_INTERFACE = ("enroll", "manageable", "available")


def network_changes(host: Host, node: Node) -> list[Body]:
    """Returns the changes that the node needs before its ramdisk boots."""
    if not node.is_enrolled_by_us:
        return []
    changes = _ramdisk_changes(host, node)
    # Release 0.1.0 left the choice to Ironic.
    if host.deployment and node["network_interface"] in NEEDS_NEUTRON and node.state in _ACCEPTS_ANOTHER_INTERFACE:
        changes.append(set_to("/network_interface", NO_NEUTRON))
    return changes


def _ramdisk_changes(host: Host, node: Node) -> list[Body]:
    wanted, found = host.ramdisk_network(), node["network_data"] or {}
    if wanted is None or wanted == found or _has_settings_that_we_did_not_give(node):
        return []
    return [set_to("/network_data", wanted), mark_with(RAMDISK_MARK, digest(wanted))]


def _has_settings_that_we_did_not_give(node: Node) -> bool:
    """An operator may have set the field by hand. And a host that release 0.1.0 deployed is known to work with DHCP."""
    if found := node["network_data"]:
        return bool(digest(found) != node.mark.get(RAMDISK_MARK))
    has_never_worked = node.state == "deploy failed" and not node.history.get("keepsData")
    return RAMDISK_MARK not in node.mark and bool(node.mark.get("written")) and not has_never_worked

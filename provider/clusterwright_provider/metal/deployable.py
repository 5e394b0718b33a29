"""Refuses a deployment that is bound to fail. Ironic itself would notice only after it had wiped the host."""

from clusterwright.metal.bonds import absent_members
from clusterwright.metal.image_formats import why_unwritable
from clusterwright_provider.base.progress import refuse
from clusterwright_provider.metal.api import Ironic
from clusterwright_provider.metal.declared import NO_NEUTRON, Host
from clusterwright_provider.metal.node_network import NEEDS_NEUTRON
from clusterwright_provider.metal.nodes import RUNNING, Node, macs_in, read_inventory
from clusterwright_provider.metal.survey import Survey

_WRITE_NO_DISK_IMAGE = ("ramdisk", "anaconda", "bootc", "custom-agent", "noop")


def obstacle_to_deploying(host: Host, node: Node | None, survey: Survey) -> str:
    """Returns the error for the user, or an empty text. Call it only for a host whose image is due to be written."""
    image = host.deployment["image"]
    if reason := why_unwritable(image["url"], image["format"]):
        return f"The image of {host.name}, {image['url']}, {reason}. Nothing was done to the host."
    for mac in host.bond_macs:
        if (holder := survey.holders.get(mac)) and not (node and node.id == holder.id):
            return f"metal.hosts.{host.name}.bond.macs has {mac}, which is a port of {holder}. Correct that MAC."
    if node is None:
        return ""
    is_borrowed = not (node.belongs_to(host.cluster_id) and node.is_enrolled_by_us)
    reason = _network_obstacle(node, survey, is_borrowed=is_borrowed) or _interface_obstacle(node)
    reason = reason or (_boot_mode_obstacle(host, node) if is_borrowed else "")
    return reason and f"{host.name} is {node}, {reason} Nothing was done to it."


def refuse_absent_bond_members(ironic: Ironic, host: Host, node: Node) -> None:
    """Goes by the last inspection. One that lacks the boot MAC may have been of another host, and shows nothing."""
    if host.bond_macs and host.inspect and host.mac in (inspected := macs_in(read_inventory(ironic, node.id))):
        refuse(absent_members(host.name, host.bond_macs, inspected))


def _network_obstacle(node: Node, survey: Survey, *, is_borrowed: bool) -> str:
    # A node that runs an image has been given a port by someone, and a rebuild keeps that port.
    if (interface := node["network_interface"]) not in NEEDS_NEUTRON or node.state in RUNNING:
        return ""
    cause = f"whose network interface {interface} needs a Neutron port, and Clusterwright makes none."
    if NO_NEUTRON not in survey.drivers.get(node["driver"], {}).get("enabled_network_interfaces", ()):
        return f"{cause} Add {NO_NEUTRON} to enabled_network_interfaces in ironic.conf."
    remedy = f"Have its owner run `baremetal node set --network-interface {NO_NEUTRON} {node.id}`."
    return f"{cause} {remedy}" if is_borrowed else ""


def _interface_obstacle(node: Node) -> str:
    if (interface := node["deploy_interface"]) not in _WRITE_NO_DISK_IMAGE:
        return ""
    return (
        f"whose deploy interface {interface} writes no disk image. "
        f"Have its owner run `baremetal node set --deploy-interface direct {node.id}`."
    )


def _boot_mode_obstacle(host: Host, node: Node) -> str:
    """Ironic refuses any other mode than the one in the node's capabilities."""
    capabilities = (node["properties"] or {}).get("capabilities") or {}
    if isinstance(capabilities, str):
        capabilities = {key.strip(): value for key, _, value in (c.partition(":") for c in capabilities.split(","))}
    fixed = str(capabilities.get("boot_mode", "")).strip().lower()
    if fixed in ("", host.capabilities()["boot_mode"]):
        return ""
    return (
        f"which is enrolled with boot_mode:{fixed}, but metal.hosts.{host.name}.bootMode is {host.boot_mode}. "
        f"Set bootMode: {'legacy' if fixed == 'bios' else 'uefi'}, or have its owner change the node's capabilities."
    )

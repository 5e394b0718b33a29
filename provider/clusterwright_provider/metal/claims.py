"""Decides whether a host may be claimed, enrolled or powered on.

Each `obstacle_to_` function returns the error for the user, or an empty text if nothing is in the way. None of them
calls Ironic, so preview and `up` share them and refuse the same things.
"""

from clusterwright_provider.metal.declared import NO_NEUTRON, Host
from clusterwright_provider.metal.nodes import OFF, ON, Node
from clusterwright_provider.metal.survey import Survey

_FREE = ("available", "manageable")
_FIRST_WITH_BMC_INVENTORY = 86  # the API version of Ironic 22.1
_UNTOUCHED = "Nothing was done to it."


def obstacle_to_claiming(host: Host, holder: Node) -> str:
    """`holder` is the node that has a port with the host's MAC. It must be this host's already, or free to claim."""
    start = f"The bootMac of {host.name}, {host.mac}, belongs to {holder}"
    if holder.belongs_to(host.cluster_id):
        if (name := holder.mark["host"]) != host.name:
            return (
                f"{start}, which this cluster has claimed as {name}. "
                "To rename a host, drop it in one `up` and add it in another."
            )
        if holder.is_taken_over:
            return f"{start}, which another user of Ironic took while it was empty. Drop it from metal.hosts."
    elif use := _use_of(holder):
        return f"{start}, which {use}. {_UNTOUCHED} Correct the bootMac, or have its owner free the node."
    is_borrowed = not (holder.belongs_to(host.cluster_id) and holder.is_enrolled_by_us)
    if is_borrowed and host.bmc and not holder.has_bmc(host.address):
        return f"{start}, whose BMC is not {host.bmc}. {_UNTOUCHED} Correct one of the two, or leave bmc out."
    return ""


def _use_of(node: Node) -> str:
    """Returns why a node that is not ours cannot be claimed, or an empty text if it is free."""
    if node.mark:
        return f"belongs to the cluster {node.mark.get('clusterName')} ({node.mark['clusterId']})"
    if node["instance_uuid"]:
        return f"is in use as instance {node['instance_uuid']}"
    if node.state not in _FREE:
        return f"is {node.state}, and not available or manageable"
    return next((f"is marked {flag}" for flag in ("maintenance", "retired", "protected") if node[flag]), "")


def obstacle_to_starting(host: Host, node: Node) -> str:
    """Refuses a host that may be on, going by the power state of `node`. Call it only if we did not power it on."""
    if host.wipe_if_running or node["power_state"] == OFF:
        return ""
    # If Ironic keeps a node for the host, the user must power it off through Ironic. Ironic undoes a change of power
    # that was made at the BMC, or at best notices it late.
    is_in_ironic = not node.mark or node.mark.get("confirmed")
    how = f" with `baremetal node power off {node.id}`" if is_in_ironic else ""
    return running_host_refusal(host, how, is_certain=node["power_state"] == ON)


def running_host_refusal(host: Host, how: str = "", *, is_certain: bool = True) -> str:
    return (
        f"{host.name} ({host.bmc or host.mac}) {'is' if is_certain else 'may be'} powered on, and this cluster did "
        f"not power it on, so someone may be using it. {_UNTOUCHED} If it is the right host and its disks may be "
        f"wiped, power it off{how}, or set metal.hosts.{host.name}.wipeIfRunning: true."
    )


def obstacle_to_enrolling(host: Host, survey: Survey) -> str:
    """Ironic accepts two nodes with the same BMC, and each could then wipe the other's host. So we check that too."""
    if not host.has_credentials:
        return (
            f"Ironic has no node with the bootMac of {host.name}, {host.mac}. "
            "Give the host a bmc with a login, or have it enrolled."
        )
    address = host.address
    for node in survey.by_bmc_host.get(address.host, ()):
        if node.has_bmc(address) and not (node.belongs_to(host.cluster_id) and node.mark["host"] == host.name):
            return (
                f"The BMC of {host.name}, {host.bmc}, belongs to {node}, which has no port {host.mac}. "
                f"{_UNTOUCHED} Correct bmc.address or bootMac."
            )
    if not survey.drivers:
        return f"Ironic has no running conductor, so it cannot take {host.name}. Start one, and run again."
    remedy = "Choose another scheme in bmc.address, or enable it in ironic.conf."
    if (driver := survey.drivers.get(address.driver)) is None:
        return f"The BMC of {host.name} needs the hardware type {address.driver}, which Ironic lacks. {remedy}"
    for kind, needed in {"boot": address.boot_interface, "deploy": "direct"}.items():
        if needed not in driver[f"enabled_{kind}_interfaces"]:
            return f"The BMC of {host.name} needs the {kind} interface {needed}, which Ironic lacks. {remedy}"
    if host.deployment and NO_NEUTRON not in driver["enabled_network_interfaces"]:
        return (
            f"{host.name} needs the network interface {NO_NEUTRON}, which Ironic lacks, as Clusterwright makes no "
            f"Neutron ports. Add {NO_NEUTRON} to enabled_network_interfaces in ironic.conf."
        )
    return _obstacle_to_inspecting(host, survey) if host.inspect and address.family == "redfish" else ""


def _obstacle_to_inspecting(host: Host, survey: Survey) -> str:
    if survey.newest_version is not None and survey.newest_version < _FIRST_WITH_BMC_INVENTORY:
        return (
            f"Ironic is older than 22.1 (its API is 1.{survey.newest_version}), so it cannot show that {host.bmc} is "
            f"the BMC of {host.name}. Upgrade Ironic, or set the host's inspect: false."
        )
    if not any("redfish" in name for name in survey.drivers[host.address.driver]["enabled_inspect_interfaces"]):
        return (
            f"Ironic lacks the inspect interface redfish, which is needed to check that {host.bmc} is "
            f"the BMC of {host.name}. Enable it in ironic.conf, or set the host's inspect: false."
        )
    return ""

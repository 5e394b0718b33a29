"""Converts the bond of a Metal3DataTemplate, which names its interfaces in ways that differ from host to host."""

from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import Block
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.manifests import name_of

_KIND = "Metal3DataTemplate"


def offer_bonds(draft: Draft, group: Group, hosts: list[tuple[Fields, Block]]) -> None:
    """`hosts` has the manifest of each of the group's hosts, with its part of the spec."""
    if not hosts or (network := _network_data(draft, group)) is None:
        return
    bonds = [bond for bond in network.at("links.bonds").each() if _has_an_address(bond, network)]
    if len(bonds) != 1:
        network.at("links.bonds").drop("only one bond, which has the host's address, is converted; use networkData")
        return
    bond, ethernets = bonds[0], {link.at("id").peek(): link for link in network.at("links.ethernets").each()}
    members = [ethernets.get(link.take()) for link in bond.at("bondLinks").each()]
    bond.at("id").take()
    for member in filter(None, members):
        member.at("id").take()
        member.at("type").take_if("phy")
    for host, block in hosts:
        macs = [_mac_of(member.at("macAddress"), host) if member else "" for member in members]
        value = {"macs": macs, "mode": bond.at("bondMode").take()}
        entry = draft.offer(block, "bond", name_of(host), value, bond, is_part=True)
        if not all(macs):
            entry.drop("the manifests lack the MAC address of an interface; `kubectl get bmh -o yaml` shows them")


def _network_data(draft: Draft, group: Group) -> Fields | None:
    """A Secret in the machine's `networkData` wins over the template. One with no bond need not be among the files."""
    reference = group.machine.at("dataTemplate")
    beside = Fields("", {"metadata": {"namespace": reference.at("namespace").peek()}})
    templates = draft.manifests.all(_KIND, beside if reference.at("namespace") else draft.cluster)
    named = [template for template in templates if name_of(template) == reference.at("name").peek()]
    if group.machine.at("networkData") or not any(one.at("spec.networkData.links.bonds") for one in named):
        return None
    return draft.manifests.follow(reference, draft.cluster, _KIND).at("spec.networkData")


def _has_an_address(bond: Fields, network: Fields) -> bool:
    name = bond.at("id").peek()
    vlans = [vlan.at("id").peek() for vlan in network.at("links.vlans").each() if vlan.at("vlanLink").peek() == name]
    addresses = [address for kind in ("ipv4", "ipv4DHCP") for address in network.at(f"networks.{kind}").each()]
    return any(address.at("link").peek() in (name, *vlans) for address in addresses)


def _mac_of(source: Fields, host: Fields) -> str:
    if source.at("string"):
        return source.at("string").take().lower()
    if interface := source.at("fromHostInterface").take():
        found = [nic for nic in host.at("status.hardware.nics").each() if nic.at("name").peek() == interface]
        return found[0].at("mac").peek().lower() if found else ""
    if source.at("fromAnnotation.object").take().lower() != "baremetalhost":
        return ""
    annotation = host.at("metadata.annotations").entries().get(source.at("fromAnnotation.annotation").take())
    return annotation.take().lower() if annotation else ""

"""The links of a host's bond, and the check that the host has them."""

from collections.abc import Collection, Iterable

from clusterwright.metal.network_data import Link, NetworkData, mac_of
from clusterwright.spec import Problem
from clusterwright.spec.metal import Bond

# By default Linux does not watch the members' links in every mode, and would go on sending through a dead one.
_LINK_CHECK_MILLISECONDS = 100


def bonded(boot: Link, bond: Bond) -> list[Link]:
    """Returns the members and then the bond. Hosts' digests cover this result, so any change to it would roll them.

    The members have the bond's MTU, because Calico reads theirs. The bond asks for the boot MAC, which a DHCP
    reservation names. The other MACs are sorted, so that their order in the spec rolls nothing.
    """
    others = enumerate(sorted(set(bond.macs) - {mac_of(boot)}), 1)
    members = [boot, *(boot | {"id": f"member{number}", "ethernet_mac_address": mac} for number, mac in others)]
    settings = {"bond_links": [member["id"] for member in members], "bond_mode": bond.mode}
    return [*members, boot | {"id": "bond0", "type": "bond", **settings, "bond_miimon": _LINK_CHECK_MILLISECONDS}]


def with_both_spellings(data: NetworkData) -> NetworkData:
    """Repeats the bond's mode as `bond-mode`, for the config drive.

    Older releases of cloud-init give NetworkManager only that key, and without it the bond would be `balance-rr`.
    Newer ones log a warning for the key, and otherwise ignore it.
    """
    links = [link | {"bond-mode": link["bond_mode"]} if "bond_mode" in link else link for link in data["links"]]
    return data | {"links": links}


def absent_members(host: str, macs: Iterable[str], inspected: Collection[str]) -> list[Problem]:
    """One absent member leaves the host with no network at all, as cloud-init then applies none of the data.

    `inspected` has the MACs in Ironic's inventory of the host. It is empty if Ironic has none.
    """
    message = (
        f"is not among the interfaces that Ironic's inspection found ({', '.join(inspected)}); correct it, "
        "or set inspect: false if the host has more than those"
    )
    return [
        Problem(f"metal.hosts.{host}.bond.macs", message, mac) for mac in macs if inspected and mac not in inspected
    ]

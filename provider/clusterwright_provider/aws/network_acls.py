"""Finds traffic that a subnet's network ACL blocks for every address."""

from collections.abc import Sequence

from clusterwright.layout.firewall import ANYWHERE
from clusterwright_provider.aws.api import Item

REPLY_PORTS = range(32768, 61000)  # the ports that Linux connects from. An ACL keeps no state, so replies need a rule


def blocks(acls: Sequence[Item], subnet_id: str, ports: range, *, outbound: bool) -> bool:
    """The entry with the lowest number that matches decides. An entry that allows any part of the traffic is enough."""
    acl = next((acl for acl in acls if any(a.get("SubnetId") == subnet_id for a in acl.get("Associations", ()))), None)
    if acl is None:
        return False
    for entry in sorted(acl["Entries"], key=lambda entry: entry["RuleNumber"]):
        if entry["Egress"] != outbound or entry["Protocol"] not in ("-1", "6") or not entry.get("CidrBlock"):
            continue
        given = entry.get("PortRange", {}) if entry["Protocol"] == "6" else {}
        low, high = given.get("From", 0), given.get("To", 65535)
        if entry["RuleAction"] == "allow" and low <= ports[-1] and ports[0] <= high:
            return False
        if entry["CidrBlock"] == ANYWHERE and low <= ports[0] and ports[-1] <= high:
            break
    return True

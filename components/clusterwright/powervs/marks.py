"""How an IBM object shows whose it is. Its name is the only mark that every kind stores with the create itself.

A name is `cw-<cluster id>-<label>-<generation><fingerprint>`. The label says which slot the object fills. The
generation tells a replacement from what it replaces, and the fingerprint what it was made from.
"""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from clusterwright.layout.names import CLUSTER_ID, ID_ALPHABET, fit_label

RECEIPT_TAG = "clusterwright:recorded"
LAYERS = ("base", "network", "edge", "machines")

# A generation counts seconds, so that no name is used twice: IBM holds a deleted machine's name for an hour.
GENERATION_EPOCH = 1_767_225_600  # 2026-01-01
_GENERATION_LENGTH, _FINGERPRINT_LENGTH = 6, 3
_AROUND_A_LABEL = len("cw--" + "-") + 12 + _GENERATION_LENGTH + _FINGERPRINT_LENGTH
_NAME = re.compile(
    f"cw-({CLUSTER_ID.pattern})-([a-z0-9-]+)-"
    f"([{ID_ALPHABET}]{{{_GENERATION_LENGTH}}})([{ID_ALPHABET}]{{{_FINGERPRINT_LENGTH}}})"
)


@dataclass(frozen=True)
class Kind:
    name: str
    resource: str  # the last part of its type token
    layer: str
    longest_name: int
    takes_receipt: bool = True  # it has a CRN to tag, or its network has

    def label(self, wanted: str) -> str:
        return fit_label(wanted, self.longest_name - _AROUND_A_LABEL)

    def slot(self, label: str) -> str:
        return f"{self.name}/{label}"


WORKSPACE = Kind("workspace", "PowerVsWorkspace", "base", 90)
VPC = Kind("vpc", "PowerVsVpc", "base", 63)
SUBNET = Kind("subnet", "PowerVsSubnet", "network", 63)
SECURITY_GROUP = Kind("security-group", "PowerVsSecurityGroup", "network", 63)
SSH_KEY = Kind("ssh-key", "PowerVsSshKey", "network", 63, takes_receipt=False)
DHCP_SERVER = Kind("dhcp-server", "PowerVsDhcpServer", "edge", 37)  # its VM may be `DHCPSERVER<name>`
IMAGE = Kind("image", "PowerVsImage", "edge", 63)
GATEWAY = Kind("transit-gateway", "PowerVsTransitGateway", "edge", 60)
CONNECTION = Kind("connection", "PowerVsConnection", "edge", 60, takes_receipt=False)
BALANCER = Kind("balancer", "PowerVsBalancer", "edge", 63)
MACHINE = Kind("machine", "PowerVsMachine", "machines", 47)
KINDS = (WORKSPACE, VPC, SUBNET, SECURITY_GROUP, SSH_KEY, DHCP_SERVER, IMAGE, GATEWAY, CONNECTION, BALANCER, MACHINE)
BALANCER_MEMBERS = "PowerVsBalancerMembers"

# Parts of a resource, which can outlast it. They carry its name.
NETWORK = replace(DHCP_SERVER, name="network")
DHCP_VM = replace(DHCP_SERVER, name="dhcp-vm", takes_receipt=False)
IMPORT_JOB = replace(IMAGE, name="import-job", takes_receipt=False)

BY_NAME = {kind.name: kind for kind in (*KINDS, NETWORK, DHCP_VM, IMPORT_JOB)}
NAMED_AFTER_CLUSTER = (WORKSPACE, VPC, GATEWAY, DHCP_SERVER)


@dataclass(frozen=True)
class Mark:
    cluster_id: str
    label: str
    generation: int
    fingerprint: str

    def __str__(self) -> str:
        return f"cw-{self.cluster_id}-{self.label}-{_encode(self.generation, _GENERATION_LENGTH)}{self.fingerprint}"


def read_mark(name: str) -> Mark | None:
    if not (found := _NAME.fullmatch(name)):
        return None
    generation = sum(ID_ALPHABET.index(digit) << 5 * place for place, digit in enumerate(reversed(found[3])))
    return Mark(found[1], found[2], generation, found[4])


def fingerprint(values: Any) -> str:
    digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode()).digest()
    return _encode(int.from_bytes(digest), _FINGERPRINT_LENGTH)


def name_placeholder(cluster_id: str) -> str:
    """Stands in user data for the machine's name, which is chosen when it is created."""
    return f"this-machine-of-{cluster_id}"


def _encode(number: int, length: int) -> str:
    return "".join(ID_ALPHABET[number >> 5 * place & 31] for place in reversed(range(length)))

"""The mark of an IBM object is its name, because nothing else is stored by the create call itself for every kind.

A name is `cw-<cluster id>-<label>-<generation><fingerprint>`. The label says which slot the object fills. The
generation tells a replacement from the object that it replaces. The fingerprint is a digest of the object's inputs.
"""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any, Generic

from clusterwright.contract.base import ResourceType
from clusterwright.layout.names import CLUSTER_ID, ID_ALPHABET, fit_label
from clusterwright.powervs.contract import vpc, workspace
from clusterwright.powervs.contract.objects import KindInputs, KindOutputs, KindWork

RECEIPT_TAG = "clusterwright:recorded"
LAYERS = ("base", "network", "edge", "machines")

# A generation counts seconds, so that no name is used twice: IBM holds a deleted machine's name for an hour.
GENERATION_EPOCH = 1_767_225_600  # 2026-01-01
_GENERATION_LENGTH, _FINGERPRINT_LENGTH = 6, 3
_LENGTH_WITHOUT_LABEL = len("cw--" + "-") + 12 + _GENERATION_LENGTH + _FINGERPRINT_LENGTH
_NAME = re.compile(
    f"cw-({CLUSTER_ID.pattern})-([a-z0-9-]+)-"
    f"([{ID_ALPHABET}]{{{_GENERATION_LENGTH}}})([{ID_ALPHABET}]{{{_FINGERPRINT_LENGTH}}})"
)


@dataclass(frozen=True)
class Kind(Generic[KindInputs, KindOutputs, KindWork]):
    """One kind of IBM object that a cluster can own."""

    name: str
    contract: ResourceType[KindInputs, KindOutputs, KindWork]  # the resource that manages it
    layer: str
    longest_name: int  # the most characters that IBM allows in its name
    takes_receipt: bool = True  # the object, or its network, has a CRN that can be tagged

    def label(self, wanted: str) -> str:
        return fit_label(wanted, self.longest_name - _LENGTH_WITHOUT_LABEL)

    def slot(self, label: str) -> str:
        return f"{self.name}/{label}"


WORKSPACE = Kind("workspace", workspace.WORKSPACE, "base", 90)
VPC = Kind("vpc", vpc.VPC, "base", 63)
SUBNET = Kind("subnet", vpc.SUBNET, "network", 63)
SECURITY_GROUP = Kind("security-group", vpc.SECURITY_GROUP, "network", 63)
SSH_KEY = Kind("ssh-key", workspace.SSH_KEY, "network", 63, takes_receipt=False)
# It comes before the costly layer, so that a foreign member cannot keep that running after a destroy.
PLACEMENT_GROUP = Kind("placement-group", workspace.PLACEMENT_GROUP, "network", 47)
DHCP_SERVER = Kind("dhcp-server", workspace.DHCP_SERVER, "edge", 37)  # its VM may be named `DHCPSERVER<name>`
IMAGE = Kind("image", workspace.IMAGE, "edge", 63)
GATEWAY = Kind("transit-gateway", vpc.GATEWAY, "edge", 60)
CONNECTION = Kind("connection", vpc.CONNECTION, "edge", 60, takes_receipt=False)
BALANCER = Kind("balancer", vpc.BALANCER, "edge", 63)
MACHINE = Kind("machine", workspace.MACHINE, "machines", 47)
KINDS: tuple[Kind[Any, Any, Any], ...] = (
    WORKSPACE,
    VPC,
    SUBNET,
    SECURITY_GROUP,
    SSH_KEY,
    PLACEMENT_GROUP,
    DHCP_SERVER,
    IMAGE,
    GATEWAY,
    CONNECTION,
    BALANCER,
    MACHINE,
)

# IBM creates these as parts of another object. They carry that object's name, and can outlast it.
NETWORK = replace(DHCP_SERVER, name="network")
DHCP_VM = replace(DHCP_SERVER, name="dhcp-vm", takes_receipt=False)
IMPORT_JOB = replace(IMAGE, name="import-job", takes_receipt=False)

BY_NAME: dict[str, Kind[Any, Any, Any]] = {kind.name: kind for kind in (*KINDS, NETWORK, DHCP_VM, IMPORT_JOB)}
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
    """Returns the text that stands for a machine's name in its user data. The plugin chooses the name later."""
    return f"this-machine-of-{cluster_id}"


def _encode(number: int, length: int) -> str:
    return "".join(ID_ALPHABET[number >> 5 * place & 31] for place in reversed(range(length)))

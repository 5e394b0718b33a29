"""Sets each machine beside its node, and says what is wrong with the pair. `up` and `status` both go by this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import TYPE_CHECKING, Any

from clusterwright.layout.names import printable
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations

if TYPE_CHECKING:  # The client is slow to import, and with `waitForReady: false` nothing else needs it.
    from clusterwright_provider.kubernetes.api import Kubernetes

Item = dict[str, Any]
GONE = "is gone"
POST_KUBEADM = "clusterwright/post-kubeadm"  # see post_kubeadm.py
_LONGEST_MESSAGE = 160
_PRESSURES = ("DiskPressure", "MemoryPressure", "PIDPressure")


@dataclass(frozen=True)
class MachineHealth:
    machine: Machine
    in_cloud: str  # "running", "halted" or "gone", or empty if the cloud was not read
    node: Item | None  # None if the machine has no node, or the API was not read
    reason: str = ""  # for a condition. It is empty if nothing is known to be wrong
    fault: str = ""  # completes a sentence that begins with the machine's name

    @property
    def is_down(self) -> bool:
        """A node that is only short of room, or whose postKubeadm has failed, still runs its pods."""
        return self.reason not in ("", "NodeUnderPressure", "BootFailed")


def not_running(cloud: MachineOperations, machines: Sequence[Machine]) -> dict[str, str]:
    """Returns, by machine name, GONE or the cloud's words for a machine that still has its disks."""
    halted, existing = cloud.halted([m for m in machines if m.id]), set(cloud.existing(machines))
    return {m.name: halted[m] if m in existing else GONE for m in machines if m in halted or m not in existing}


def nodes_by_name(api: "Kubernetes") -> dict[str, Item]:
    return {node["metadata"]["name"]: node for node in api.list_all("/api/v1/nodes")}


def has_cni(nodes: Mapping[str, Item]) -> bool:
    """With `cni: none`, a node that is Ready shows that the user has installed one."""
    return any(_conditions(node).get("Ready", {}).get("status") == "True" for node in nodes.values())


def _conditions(node: Item) -> dict[str, Item]:
    return {item["type"]: item for item in node.get("status", {}).get("conditions") or ()}


def health_of(
    machines: Sequence[Machine],
    stopped: Mapping[str, str] | None,
    nodes: Mapping[str, Item] | None,
    *,
    require_ready: bool,
) -> list[MachineHealth]:
    """`stopped` comes from `not_running`. It or `nodes` is None if it could not be read."""

    require_ready = require_ready or has_cni(nodes or {})

    def of(machine: Machine) -> MachineHealth:
        node, words = (nodes or {}).get(machine.node), (stopped or {}).get(machine.name) if machine.id else GONE
        # The cloud comes first, because a node stays Ready for most of a minute after its machine has ended.
        if words == GONE:
            return MachineHealth(machine, "gone", node, "MachineGone", words)
        if words:
            return MachineHealth(machine, "halted", node, "MachineStopped", words)
        in_cloud = "" if stopped is None else "running"
        if nodes is None:
            return MachineHealth(machine, in_cloud, None)
        return MachineHealth(machine, in_cloud, node, *node_fault(node, require_ready=require_ready))

    return [*map(of, machines)]


def node_fault(node: Item | None, *, require_ready: bool) -> tuple[str, str]:
    """Returns a reason and its words, both empty for a healthy node. Without a CNI, no node can be Ready."""
    if node is None:
        return "NodeMissing", "has no node"
    ready = (conditions := _conditions(node)).get("Ready", {})
    if ready.get("status") == "Unknown":
        return "NodeNotReady", "is NotReady, as its kubelet has stopped reporting"
    if require_ready and ready.get("status") != "True":
        words = shorten(printable(ready.get("message", "")), _LONGEST_MESSAGE)
        return "NodeNotReady", "is NotReady" + (words and f" ({words})")
    watched = [*_PRESSURES, *(["NetworkUnavailable"] if require_ready else [])]
    if pressures := [kind for kind in watched if conditions.get(kind, {}).get("status") == "True"]:
        return "NodeUnderPressure", f"reports {' and '.join(pressures)}"
    if has_failed_post_kubeadm(node):
        return "BootFailed", "has joined, but its postKubeadm has failed"
    return "", ""


def post_kubeadm_state(node: Item) -> str:
    return str(node["metadata"].get("annotations", {}).get(POST_KUBEADM, ""))


def has_failed_post_kubeadm(node: Item) -> bool:
    return post_kubeadm_state(node).startswith("failed")

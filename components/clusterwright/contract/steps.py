"""The resources that do tasks in the cluster, such as `Step` and `Gate`, and those tasks."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from clusterwright.contract.backups import Snapshot
from clusterwright.contract.base import ResourceType
from clusterwright.contract.ownership import Scope

OUR_VOLUMES = "clusterwright-"  # begins the name of each of our volumes in kubeadm's configuration


class Arrival(TypedDict):
    """A machine that must be, or become, a node."""

    name: str
    id: str
    node: str
    address: str
    controlPlane: bool


class Departure(Arrival):
    """A machine that may have to leave the cluster."""

    drainSeconds: int
    ignoresVolumes: bool  # the spec gives up the volumes on its own disks
    volumesRemedy: str  # tells the user how the spec could give them up
    successors: list[str]  # if the state has lost its id: the ids of the other machines that have had its name


class CheckApi(TypedDict):
    task: Literal["checkApi"]
    controlPlanes: Sequence[Departure]  # those that should be serving now


class CheckVolumes(TypedDict):
    task: Literal["checkVolumes"]
    machines: Sequence[Departure]


class ConfigureKubeadm(TypedDict):
    task: Literal["configureKubeadm"]
    configuration: Mapping[str, Any]  # keys of kubeadm's ClusterConfiguration


class AwaitReady(TypedDict):
    task: Literal["awaitReady"]
    machines: Sequence[Arrival]
    replaced: Sequence[Departure]  # the old machines of the same names
    # The plugin ignores this. Pulumi waits for these ids, so the step starts only once the machines can boot.
    started: Sequence[str]


class NodeMarks(TypedDict):
    labels: Mapping[str, str]
    taints: Sequence[str]  # as the spec writes them


class LabelledNode(TypedDict):
    node: str
    machine: str
    group: str
    registered: NodeMarks  # what its kubelet was given. It counts only until the node has a note of later changes


class LabelNodes(TypedDict):
    task: Literal["labelNodes"]
    groups: Mapping[str, NodeMarks]
    nodes: Sequence[LabelledNode]


class RotateKey(TypedDict):
    task: Literal["rotateKey"]
    revision: int
    key: str
    switches: bool  # as in the agent's request
    controlPlanes: Sequence[str]  # their nodes
    port: int
    etcdPrefix: str


class Retire(TypedDict):
    task: Literal["retire"]
    machines: Sequence[Departure]
    expendable: Sequence[Departure]  # their etcd members may be removed out of turn, if they are dead


class RequireHealthyEtcd(TypedDict):
    task: Literal["requireHealthyEtcd"]
    expendable: Sequence[Departure]


class AwaitEveryNode(TypedDict):
    task: Literal["awaitEveryNode"]
    machines: Sequence[Arrival]
    # The machines that the plan keeps. The engine may still replace one, as under `--replace`, and it is then retired.
    kept: Sequence[Departure]


class TakeSnapshot(TypedDict):
    task: Literal["takeSnapshot"]
    settings: str  # the id of the agent's settings


class CheckSnapshot(TypedDict):
    task: Literal["checkSnapshot"]
    snapshot: Snapshot
    identity: str  # the key that decrypts it
    mayWrite: bool  # false for another cluster's folder


class TakeLastSnapshot(TypedDict):
    task: Literal["takeLastSnapshot"]
    controlPlanes: Sequence[Departure]
    isWanted: bool


class Fence(TypedDict):
    task: Literal["fence"]
    machines: Sequence[Departure]
    slots: Sequence[str]  # a machine of the cluster in one of these is ended too, although no state has it


class FinishRestore(TypedDict):
    task: Literal["finishRestore"]
    founder: Arrival
    workers: Sequence[str]  # the nodes that the stack has kept
    started: Sequence[str]  # as in AwaitReady


RestoreTask = CheckSnapshot | TakeLastSnapshot | Fence | FinishRestore
Task = (
    CheckApi
    | CheckVolumes
    | TakeSnapshot
    | ConfigureKubeadm
    | AwaitReady
    | LabelNodes
    | RotateKey
    | Retire
    | RequireHealthyEtcd
    | AwaitEveryNode
    | RestoreTask
)


class ApiBackends(TypedDict):
    """One list of control planes that a load balancer sends traffic to."""

    region: str
    id: str  # on AWS the target group's ARN, and on PowerVS the pool's id
    balancerId: NotRequired[str]  # on PowerVS


class ClusterAccess(TypedDict):
    kubeconfig: str
    etcd: Mapping[str, str]  # etcd's CA certificate and key, by path under /etc/kubernetes/pki
    scope: Scope
    backends: Sequence[ApiBackends]
    requireReady: bool  # false if there is no CNI yet, in which case nodes need only join
    controller: str  # the name of the cloud controller's DaemonSet, or empty if there is none
    readySeconds: int


class Tasks(TypedDict):
    tasks: Sequence[Task]  # done in this order
    access: NotRequired[ClusterAccess]  # given unless there is no task


class StepInputs(TypedDict):
    change: int  # the number of the change that the step belongs to
    does: str  # a summary for whoever reads the preview


class StepOutputs(StepInputs):
    retired: list[str]  # the id of each machine that it took out of the cluster, or the node's name if the id was lost
    restored: NotRequired[bool]  # it has seen the restored cluster serve


STEP = ResourceType("Step", StepInputs, StepOutputs, Tasks)


class GateValues(TypedDict):
    kubeconfig: str
    nodes: dict[str, str]  # by machine name
    requireReady: bool
    change: NotRequired[int]  # the number of the last change that was finished


class GateOutputs(GateValues):
    podRanges: NotRequired[dict[str, str]]  # by node. A restore needs them for the nodes that its snapshot lacks


GATE = ResourceType("Gate", GateValues, GateOutputs, Tasks)


class NodeLabelsValues(TypedDict):
    groups: Mapping[str, NodeMarks]
    nodes: str  # a digest of their names
    edit: int  # counts the edits of labels and taints
    change: int  # A rebuilt host and a restored node keep their names, but not their labels.


NODE_LABELS = ResourceType("NodeLabels", NodeLabelsValues, NodeLabelsValues, Tasks)


class KeyStageValues(TypedDict):
    serial: int  # of the rotation
    revision: int  # of the new key
    does: str


KEY_STAGE = ResourceType("KeyRotation", KeyStageValues, KeyStageValues, Tasks)

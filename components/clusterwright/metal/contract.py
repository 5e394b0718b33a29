"""The types of the plugin's resource and function for bare metal."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from clusterwright.contract.base import FunctionType, ResourceType
from clusterwright.spec.metal import Cleaning, RamdiskNetwork

# Root device hints, under the keys of the spec's `rootDevice`. The set of keys is open, because a hint that a node's
# owner wrote in Ironic may have no equivalent in the spec.
Hints = Mapping[str, Any]
Disk = Mapping[str, Any]  # as Ironic's inventory lists it
Role = Literal["", "founder", "control-plane"]  # empty for a worker


class HostImage(TypedDict):
    url: str
    checksum: str  # the algorithm, a colon and the digest
    format: str


class HostDeployment(TypedDict, total=False):
    """What the program wants on a host's root disk. It is empty for a spare, and otherwise has every key.

    Every value but `role` goes into the digest in `OnDisk`. So a change in the form of one, such as a new key in
    `HostImage`, would rebuild every user's hosts.
    """

    image: HostImage
    rootDevice: Hints
    networkData: str  # OpenStack's network_data.json, as JSON text with sorted keys
    settings: str  # a text that changes whenever the host must be deployed again
    pool: str
    role: Role


class OnDisk(TypedDict, total=False):
    """What was written to a host's root disk. It is empty if the host holds no image, and otherwise has every key.

    The host's node in Ironic holds a copy in its `instance_info`.
    """

    digest: str  # of the deployment and the boot mode
    settings: str
    pool: str
    role: Role


class HistoryRecord(TypedDict, total=False):
    """The stored form of `DiskHistory`, which explains the keys. A missing key means that the record does not say."""

    heldKeys: bool
    keepsData: bool
    rootDevice: Hints


class HostInputs(TypedDict):
    ironic: str  # Ironic's URL
    clusterId: str
    host: str
    bootMac: str
    # The program always sends the keys below, but for `bondMacs`. An imported host lacks them until the next `up`.
    clusterName: NotRequired[str]
    bootMode: NotRequired[str]
    bmc: NotRequired[str]  # the BMC's address. It and the login are empty if the spec gives none
    username: NotRequired[str]
    password: NotRequired[str]
    verifyTls: NotRequired[bool]
    inspect: NotRequired[bool]
    wipeIfRunning: NotRequired[bool]  # a state from release 0.1.0 lacks it too
    cleaning: NotRequired[Cleaning]
    ramdiskNetwork: NotRequired[RamdiskNetwork]  # a state from release 0.1.0 lacks it too
    bondMacs: NotRequired[list[str]]  # only a deployed host with a `bond` has it
    timeoutSeconds: NotRequired[int]  # for the delete
    deployment: NotRequired[HostDeployment]


class HostOutputs(HostInputs):
    nodeId: str  # empty for a spare that has never had a node in Ironic
    onDisk: OnDisk
    confirmed: bool  # the node's BMC has been accepted as this host's
    disks: list[str]  # the name of each disk, for the warnings in a preview
    ready: bool  # false after an import, and if the last create or update failed
    history: NotRequired[HistoryRecord]  # a state from release 0.1.0 lacks it


class RecordedHost(TypedDict, total=False):
    """What the state says of a host. It is empty if the state does not have the host, and otherwise has every key."""

    bootMac: str
    onDisk: OnDisk
    history: HistoryRecord
    isImported: bool  # it was imported, and no `up` has run since


class HostWork(TypedDict):
    userData: str  # empty for a spare
    # The engine gives Check no outputs, and under `--replace` no old inputs either, so the program passes these on.
    recorded: RecordedHost
    mayChangeDisk: bool  # the user has confirmed that a rebuild may write another disk than before
    restores: bool  # the cluster starts again from a snapshot
    afterDestroy: bool  # a destroy may have begun since the state recorded the host


HOST = ResourceType("MetalHost", HostInputs, HostOutputs, HostWork, importable=True)


class HostsArguments(TypedDict):
    ironic: str
    clusterId: str


class HostInIronic(TypedDict):
    """What Ironic shows of a host that the cluster has claimed."""

    deployment: OnDisk  # what is on its root disk, or is being written to it
    running: bool  # the deployment has finished
    used: bool  # it has been deployed or its last wipe failed, so its disks need a wipe when it leaves
    history: HistoryRecord
    disks: list[Disk]  # empty unless the host could be rebuilt
    macs: list[str]  # those that its inspection found. Empty unless the host could be rebuilt
    disksError: str  # why Ironic refused to show the disks, or empty


class HostsReply(TypedDict):
    hosts: dict[str, HostInIronic]  # by host name


GET_HOSTS = FunctionType("getMetalHosts", HostsArguments, HostsReply)

RESOURCE_TYPES: tuple[ResourceType[Any, Any, Any], ...] = (HOST,)
FUNCTION_TYPES: tuple[FunctionType[Any, Any], ...] = (GET_HOSTS,)

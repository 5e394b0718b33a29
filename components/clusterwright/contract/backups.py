"""The resources that look after a cluster's backups, and the function that finds a snapshot to restore."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from clusterwright.agent.settings import Location
from clusterwright.agent.snapshots import Description
from clusterwright.contract.base import FunctionType, ResourceType
from clusterwright.contract.ownership import Scope


class Store(Location):
    isAtAws: bool  # the plugin then reaches it as it reaches the rest of AWS, and only machines use `endpoint`
    accessKey: str  # this and the next are empty if the deployer's own login is used
    secretKey: str


class Snapshot(TypedDict):
    store: Store
    clusterId: str
    name: str


class StoreInputs(TypedDict):
    scope: Scope
    url: str  # for whoever reads the preview
    isBorrowed: bool


class StoreOutputs(StoreInputs):
    store: Store  # encrypted. `clusterwright backup` reads it


class StoreWork(TypedDict):
    store: Store


STORE = ResourceType("BackupStore", StoreInputs, StoreOutputs, StoreWork)


class Origin(TypedDict):
    """What a new stack must know of the cluster that it restores. Users' buckets hold it."""

    scope: Scope
    server: str
    fixed: Mapping[str, str]  # what the new stack's spec must have too, by key
    addons: Sequence[str]


class StoredKeys(Origin):
    format: int
    files: Mapping[str, str]  # as `Pki` in boot/pki.py describes them


class KeysInputs(TypedDict):
    scope: Scope
    digest: str  # a keyed digest of everything in `KeysWork` but `looks`


class KeysWork(TypedDict):
    store: Store
    passphrase: str
    origin: Origin
    files: Mapping[str, str]
    looks: bool  # false in a preview, which does not ask whether the keys are still there


KEYS = ResourceType("BackupKeys", KeysInputs, KeysInputs, KeysWork)


class SourceKeys(TypedDict):
    """Says how to get the keys of another cluster."""

    store: Store
    clusterId: str
    passphrase: str


class Condition(TypedDict):
    type: str
    status: str
    reason: str
    message: str


class HealthInputs(TypedDict):
    scope: Scope
    agent: int  # the serial of its add-on. When that changes, a snapshot is asked for and awaited
    everySeconds: int


class HealthOutputs(HealthInputs):
    condition: Condition


class HealthWork(TypedDict):
    store: Store
    kubeconfig: str
    settings: str  # the id of the agent's settings
    seconds: int  # how long to wait for a snapshot
    looks: bool  # false in a preview, which calls neither the API nor the store


HEALTH = ResourceType("BackupHealth", HealthInputs, HealthOutputs, HealthWork)


class SnapshotQuestion(Snapshot):
    """`name` may be `latest`."""

    passphrase: NotRequired[str]  # given for another cluster's snapshot
    urlSeconds: int


class FoundSnapshot(TypedDict):
    name: str
    description: Description
    url: str  # from which a machine may fetch it
    origin: NotRequired[Origin]  # given for another cluster's snapshot
    keyRevisions: NotRequired[Sequence[int]]  # likewise: the revisions of its stored keys for Secrets
    running: Sequence[str]  # what is left of that cluster's control plane
    warnings: Sequence[str]


FIND_SNAPSHOT = FunctionType("findSnapshot", SnapshotQuestion, FoundSnapshot)

"""The resources that say what a cluster owns: its identity, and the guards between its layers."""

from typing import Literal, NotRequired, TypedDict

from clusterwright.contract.base import ResourceType


class Where(TypedDict, total=False):
    """The places outside its region in which a cluster has objects."""

    vpcRegion: str  # on PowerVS, and empty if the cluster has no VPC
    workspace: str  # on PowerVS, the id of a borrowed workspace, and empty if the cluster makes its own
    ironic: str  # on bare metal, Ironic's URL


class Scope(Where):
    """Everything that the plugin needs to find a cluster's objects, even when no program runs. It never changes."""

    cloud: str
    region: str
    account: str
    clusterId: str


class IdentityInputs(TypedDict):
    cloud: str
    region: str
    expectedAccount: str  # empty if any account will do
    where: NotRequired[Where]
    account: NotRequired[str]  # the plugin adds the account of the current credentials


class IdentityOutputs(IdentityInputs):
    clusterId: str
    scope: Scope


class IdentityWork(TypedDict, total=False):
    earlierScope: Scope  # given if the state has lost the identity, but the Cluster's own outputs still name it


IDENTITY = ResourceType("Identity", IdentityInputs, IdentityOutputs, IdentityWork)


class GuardValues(TypedDict):
    scope: Scope
    position: int  # the guard at position N comes after layer N-1 and before layer N
    members: dict[str, str]  # the key of each object in the layer before this guard, by slot
    tags: dict[str, str]
    timeoutSeconds: int
    volumes: Literal["keep", "delete"]
    # The kinds that are listed only because this cluster has declared one. The guard before a layer is recorded before
    # anything in the layer is created, so it knows of every kind that it may have to remove. An entry of the form
    # KIND/PLACE says where such an object may be.
    optionalKinds: NotRequired[list[str]]


class QuotaSite(TypedDict):
    """Where to check quotas. Unlike the scope, this is known in the preview of a new cluster."""

    cloud: str
    region: str
    vpcRegion: str


class GuardWork(TypedDict):
    recorded: list[str]  # the key of every cloud object that the state has
    # Only the first guard is given these two.
    slots: dict[str, bool]  # every slot that the program declares, and whether the state has an object for it
    site: NotRequired[QuotaSite]


GUARD = ResourceType("Guard", GuardValues, GuardValues, GuardWork)

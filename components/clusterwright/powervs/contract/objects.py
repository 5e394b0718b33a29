"""What the resources of all IBM objects have in common. Each kind of object extends these three types.

A kind's outputs repeat its inputs as optional keys, because an imported object has no inputs until its first update.
What IBM decides about an object, such as a machine's address, is in the kind's `…Details` type.
"""

from typing import NotRequired, TypedDict, TypeVar


class ObjectInputs(TypedDict):
    clusterId: str
    label: str  # the part of the object's name that says which slot it fills
    place: str  # a zone, `zone/workspace`, a VPC region, a gateway's id, or `global`


class ObjectOutputs(ObjectInputs):
    key: str  # IBM's id for the object
    name: str  # the mark, unless the object is a borrowed connection
    crn: str  # empty if IBM shows none
    account: str
    ready: bool  # false if the run that created it ended before it was ready
    failed: NotRequired[bool]  # it will never become ready


class RecordedObject(TypedDict):
    """What the state has for a resource. The engine withholds this when it forces a replacement."""

    place: str
    name: str
    key: str
    network: str  # the id of a DHCP server's network, which machines may still be on when the server has gone
    imported: bool  # it has no inputs yet, so its check looks like that of a forced replacement
    # For a control plane, the id of each other control plane by resource name. The id is empty if this run creates or
    # replaces that machine.
    peers: NotRequired[dict[str, str]]


class ObjectWork(TypedDict, total=False):
    # The ledger adds these two.
    recordedName: str  # the name of the object that the state has, or empty
    recorded: RecordedObject  # given if the state has an object, and the cluster owns it
    # Only a machine is given these two.
    replacing: str  # the id of the machine that a roll replaces, or empty
    borrowedNetwork: str  # the id of the network that the spec borrows, or empty


KindInputs = TypeVar("KindInputs", bound=ObjectInputs)
KindOutputs = TypeVar("KindOutputs", bound=ObjectOutputs)
KindWork = TypeVar("KindWork", bound=ObjectWork)

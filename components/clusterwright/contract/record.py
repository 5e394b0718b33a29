"""The `Settings` resource, which stores the record of a cluster. `changes/record.py` reads and writes it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NotRequired, TypeAlias, TypedDict

from clusterwright.contract.base import NoWork, ResourceType

# Pulumi's SDK drops a null when it reads the state, so a key that is not set is stored as empty text.
Value: TypeAlias = "str | int | float | bool | Sequence[Value] | Mapping[str, Value]"
Values = Mapping[str, Value]  # by the key's path in the spec, such as `pools.general.labels`

AddOn = Literal["controller", "manifests"]


class StoredInstance(TypedDict):
    machine: str
    group: str
    id: str
    node: str
    address: str
    retired: bool


class StoredChange(TypedDict):
    number: int
    leaving: NotRequired[list[StoredInstance]]
    awaited: NotRequired[list[str]]
    addOns: NotRequired[list[AddOn]]
    givenUp: NotRequired[Values]


class MadeWith(TypedDict):
    """Machines that were made with other settings than their group has now."""

    settings: Values
    ids: list[str]


class StoredRecord(TypedDict):
    format: int  # missing in format 1, which has other keys too: see `changes/format1.py`
    cloud: str
    apiRestricted: bool
    cluster: Values
    groups: Mapping[str, Values]
    machines: Mapping[str, Values]
    madeWith: list[MadeWith]
    change: StoredChange
    # Each key whose default is for new clusters only, with the value that this cluster keeps, or else empty text.
    kept: NotRequired[Values]


SETTINGS = ResourceType("Settings", StoredRecord, StoredRecord, NoWork)

"""What a kind of IBM object supplies to the lifecycle that they all share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Generic

from clusterwright.contract.base import ResourceType
from clusterwright.powervs.contract.objects import KindInputs, KindOutputs, KindWork
from clusterwright.powervs.marks import fingerprint
from clusterwright_provider.base.progress import Progress, Wait
from clusterwright_provider.powervs import remedies
from clusterwright_provider.powervs.api import IbmApi, IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.replies import Item

SomeInputs = Mapping[str, object]  # a kind's inputs, or only those of them that IBM shows for an existing object
HOME_INPUTS = ("resourceGroupId", "vpcId", "location", "networkCrn")  # the inputs that say what an object is in


def group_of(obj: IbmObject) -> SomeInputs:
    return {"resourceGroupId": obj.item.get("resource_group_id") or obj.item.get("resource_group", {}).get("id", "")}


class Listed(ABC):
    """A kind of object that can be found and deleted."""

    name: ClassVar[str]
    shows_deletion: ClassVar[bool] = True  # False if IBM shows no change in an object while it is being deleted

    def __init__(self, api: IbmApi) -> None:
        self.api = api

    @abstractmethod
    def from_item(self, place: str, item: Item) -> IbmObject: ...

    @abstractmethod
    def fetch_all(self, place: str) -> list[Item]: ...

    @abstractmethod
    def fetch(self, place: str, key: str) -> Item | None: ...

    @abstractmethod
    def delete(self, obj: IbmObject, refusals: int) -> None:
        """Starts the delete. `refusals` says how often IBM has refused it so far."""

    def find(self, place: str) -> list[IbmObject]:
        """Lists the objects in a place. A listing may be out of date, but `get` never is."""
        return [self.from_item(place, item) for item in self.fetch_all(place)]

    def get(self, place: str, key: str) -> IbmObject | None:
        try:
            item = unless_gone(lambda: self.fetch(place, key))
        except IbmError as error:
            if not (error.may_mean_gone and "/" in place):  # Only PowerVS itself leaves its answer undocumented.
                raise
            return self._from_listing(place, key, error)
        return self.from_item(place, item) if item else None

    def _from_listing(self, place: str, key: str, error: IbmError) -> IbmObject | None:
        """Decides whether an error that is not "not found" means that the object is gone, or else raises the error.

        A listing can lag either way. So an error that may be a passing fault counts only after our own delete.
        """
        was_deleted = key in self.api.memory.deleted
        if not (was_deleted or error.denied or "does not exist" in error.detail):
            raise error
        listed = next((obj for obj in unless_gone(lambda: self.find(place)) or () if obj.key == key), None)
        if listed and not was_deleted:
            raise error
        return listed and replace(listed, phase=Phase.LEAVING, status=error.cause)

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        """Returns the objects that must be gone first, because IBM would refuse the delete or delete them too."""
        return []

    def remains(self, obj: IbmObject) -> list[IbmObject]:
        """Returns whatever still exists of an object and of its parts. A delete is done when this is empty."""
        return [current] if (current := self.get(obj.place, obj.key)) else []


class Kind(Listed, Generic[KindInputs, KindOutputs, KindWork]):
    """A kind of object that has a Pulumi resource of its own."""

    contract: ResourceType[KindInputs, KindOutputs, KindWork]
    # These three name keys of the inputs. The fingerprint is made from the first two, so their order must never change.
    fixed: ClassVar[tuple[str, ...]]  # a change replaces the object
    born_with: ClassVar[tuple[str, ...]] = ()  # a change replaces nothing, but rules out adopting an earlier object
    mutable: ClassVar[tuple[str, ...]] = ()  # a change is made in place, by `update` or `once_ready`
    create_seconds: ClassVar[int] = 30 * 60
    names_are_unique: ClassVar[bool] = True  # IBM refuses a second object with the same name in the same place

    @abstractmethod
    def create(self, place: str, name: str, inputs: KindInputs, work: KindWork, wait: Wait) -> IbmObject: ...

    def fingerprint(self, inputs: SomeInputs) -> str:
        return fingerprint([inputs[key] for key in (*self.fixed, *self.born_with)])

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        """Returns the inputs that would create this object, as far as IBM shows them."""
        return {}

    def fits_its_name(self, obj: IbmObject) -> bool:
        """Whether the fingerprint in the name matches the object. It cannot for a copy that was made elsewhere."""
        shown = self.shown_inputs(obj) if obj.item else {}
        is_shown = shown.keys() >= {*self.fixed, *self.born_with}
        return is_shown and obj.mark is not None and obj.mark.fingerprint == self.fingerprint(shown)

    def homes(self, place: str, inputs: SomeInputs) -> set[str]:
        """Returns the resource group, region, VPC or network that an object with these inputs belongs to."""
        return {str(inputs[key]) for key in HOME_INPUTS if key in inputs}

    def check(self, inputs: KindInputs, work: KindWork) -> None:
        """Raises Failure if the create is already known to fail."""

    def create_warnings(self, inputs: KindInputs, work: KindWork) -> list[str]:
        """Returns what a preview of the create should tell the user. The inputs may not all be known."""
        return []

    def capacity_remedy(self, inputs: KindInputs, work: KindWork) -> str:
        """Returns what to tell the user if IBM has no room for the object."""
        return remedies.NO_CAPACITY

    def refusal_remedy(self, error: IbmError, inputs: KindInputs, work: KindWork) -> str:
        """Returns a better remedy for a refused create than the error's own, or an empty string."""
        return self.capacity_remedy(inputs, work) if remedies.is_lack_of_capacity(error.detail) else ""

    def turn(self, inputs: KindInputs, progress: Progress) -> AbstractContextManager[None]:
        """Surrounds the create. The wait for a turn does not count against the object's deadline."""
        return nullcontext()

    def busy(self, place: str, inputs: KindInputs) -> str:
        """Returns what to wait for before looking for the object or creating it, or an empty string."""
        return ""

    def candidates(self, place: str) -> list[IbmObject]:
        """Lists the objects among which an earlier create may have left something."""
        return self.find(place)

    def borrow(self, place: str, inputs: KindInputs, wait: Wait) -> IbmObject | None:
        """Returns a foreign object that already does the job, in which case none is created."""
        return None

    def inspect(self, obj: IbmObject) -> IbmObject:
        """Returns the object with its true phase and its outputs, for kinds where `get` does not show them."""
        return obj

    def has_proved_useless(self, obj: IbmObject, work: KindWork) -> bool:
        """Whether an object that counted as ready has failed before it was put to use, and so may be made again."""
        return False

    def update(self, obj: IbmObject, inputs: KindInputs) -> None:
        """Applies the mutable inputs."""

    def once_ready(self, obj: IbmObject, inputs: KindInputs, work: KindWork, progress: Progress) -> None:
        """Does what must follow once IBM shows the object as ready, such as applying inputs that it takes only then."""

    def delete_warnings(self, obj: IbmObject) -> list[str]:
        """Returns what the user should be told when the object is deleted."""
        return []


AnyKind = Kind[Any, Any, Any]

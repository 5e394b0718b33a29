"""A receipt is a tag on the object itself, so it is deleted with the object. A DHCP server's is on its network."""

from collections.abc import Callable, Collection, Mapping

from clusterwright.powervs import marks
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.objects import receipt_for
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.tag_index import TagIndex

# IBM does not promise that these can be tagged.
_MAY_TAKE_NO_TAG = (marks.IMAGE.name, marks.NETWORK.name, marks.DHCP_SERVER.name, marks.PLACEMENT_GROUP.name)


class TagReceipts:
    def __init__(self, api: IbmApi, marked: Callable[[], list[IbmObject]]) -> None:
        self._api, self._marked = api, marked
        self._last_read: set[str] | None = None

    def read(self) -> frozenset[str]:
        """A search is enough for what this run has made itself. At worst, such an object is tagged twice."""
        marked, index = [obj for obj in self._marked() if obj.mark], TagIndex(self._api)
        carriers = _carriers(marked)
        made = self._api.memory.touched
        found = index.searched(set(carriers.values()))
        found |= index.tagged({crn for key, crn in carriers.items() if key not in made})
        self._last_read = {key for key, crn in carriers.items() if crn in found}
        return frozenset(map(receipt_for, self._last_read))

    def added_since_read(self, key: str) -> bool:
        """Whether the object has a receipt that the last `read` did not show. Raises NotYet until IBM can say.

        A run on another copy of the state may record an object while this run waits to remove it.
        """
        if self._last_read is None or key in self._last_read:
            return False
        names = {obj.name for obj in self._marked() if obj.key == key and obj.mark}
        return key in receipted(self._api, [obj for obj in self._marked() if obj.name in names], insist=True)

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        """An object for which IBM shows no CRN gets no receipt. It is kept for as long as a machine uses it."""
        if not digests:
            return
        carriers = _carriers(marked := self._marked())
        wanted = {
            carriers[obj.key]: obj
            for obj in marked
            if receipt_for(obj.key) in digests and marks.BY_NAME[obj.kind].takes_receipt and obj.key in carriers
        }
        for crn, reason in sorted(TagIndex(self._api).attach(wanted).items()):
            refusal = f"IBM did not tag {wanted[crn]} as recorded ({reason})."
            if wanted[crn].kind not in _MAY_TAKE_NO_TAG:
                raise Failure(f"{refusal} Let the API key's owner attach tags, then run `pulumi up` again.")
            current_operation().progress.warn(
                f"{refusal} An older copy of this state could take it for a stray, so use only the newest."
            )

    def replace(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        """A receipt never outlives its object, so this only ever has to add receipts."""
        if digests:
            self.add(set(digests) - self.read(), tags)


def receipted(api: IbmApi, objects: Collection[IbmObject], *, insist: bool = False) -> set[str]:
    """Returns the keys of the objects that have a receipt. Give `insist` before a delete, as `TagIndex` explains."""
    carriers = _carriers(objects)
    found = TagIndex(api).tagged(set(carriers.values()), insist=insist)
    return {key for key, crn in carriers.items() if crn in found}


def _carriers(objects: Collection[IbmObject]) -> dict[str, str]:
    """Returns, by each object's key, the CRN that carries its receipt."""
    crns = {obj.key: obj.crn for obj in objects}
    return {obj.key: crn for obj in objects if (crn := crns.get(obj.outputs.get("networkKey", obj.key)))}

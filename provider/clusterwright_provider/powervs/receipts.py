"""A receipt is a tag on the object itself, so it is deleted with the object. A DHCP server's is on its network."""

from collections.abc import Callable, Collection, Mapping
from functools import partial

from clusterwright.powervs.marks import BY_NAME, RECEIPT_TAG
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.objects import receipt_for
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject

_BATCH = 100


class TagReceipts:
    def __init__(self, api: IbmApi, marked: Callable[[], list[IbmObject]]) -> None:
        self._api, self._marked = api, marked
        self._last_read: set[str] | None = None

    def read(self) -> frozenset[str]:
        self._last_read = receipted(self._api, self._marked())
        return frozenset(map(receipt_for, self._last_read))

    def added_since_read(self, key: str) -> bool:
        """Whether the object has been given a receipt since the last `read`.

        A run on another copy of the state may record an object while this run waits to remove it.
        """
        if self._last_read is None or key in self._last_read:
            return False
        names = {obj.name for obj in self._marked() if obj.key == key}
        return key in receipted(self._api, [obj for obj in self._marked() if obj.name in names])

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        if not digests:
            return
        carriers = _carriers(marked := self._marked())
        wanted = [obj for obj in marked if receipt_for(obj.key) in digests and BY_NAME[obj.kind].takes_receipt]
        if no_crn := [obj for obj in wanted if obj.key not in carriers]:
            raise Failure(
                f"IBM shows no CRN for {no_crn[0]}, so it cannot be tagged as recorded, and could pass for a stray. "
                "Ask IBM to enable CRNs in this workspace, or use a newer one."
            )
        crns = sorted({carriers[obj.key] for obj in wanted})
        for start in range(0, len(crns), _BATCH):
            resources = [{"resource_id": crn} for crn in crns[start : start + _BATCH]]
            reply = self._api.call(self._api.tags.attach_tag, resources=resources, tag_names=[RECEIPT_TAG])
            if failed := [result for result in reply["results"] if result.get("is_error")]:
                raise Failure(
                    f"IBM did not tag {failed[0]['resource_id']} ({failed[0].get('message', 'no reason given')}). "
                    "Let the API key's owner attach tags, then run `pulumi up` again."
                )

    def replace(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        """A receipt never outlives its object, so this only ever has to add receipts."""
        if digests:
            self.add(set(digests) - self.read(), tags)


def receipted(api: IbmApi, objects: Collection[IbmObject]) -> set[str]:
    """Returns the keys of the objects that have a receipt."""

    def tagged(crn: str) -> list[str]:
        listed = api.call(api.tags.list_tags, attached_to=crn, limit=1000)["items"]
        return [crn for tag in listed if tag["name"] == RECEIPT_TAG]

    carriers = _carriers(objects)
    found = set(side_by_side(partial(tagged, crn) for crn in set(carriers.values())))
    return {key for key, crn in carriers.items() if crn in found}


def _carriers(objects: Collection[IbmObject]) -> dict[str, str]:
    """Returns, by each object's key, the CRN that carries its receipt."""
    crns = {obj.key: obj.crn for obj in objects}
    return {obj.key: crn for obj in objects if (crn := crns.get(obj.outputs.get("networkKey", obj.key)))}

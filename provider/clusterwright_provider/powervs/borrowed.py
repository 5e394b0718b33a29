"""Finds a borrowed object, even if the listings do not show it under the name or the id that the spec gives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from clusterwright_provider.powervs.api import ForeignReply, IbmError
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.references import Unresolved, resolve

_PARTS_OF_A_CRN = 10


@dataclass(frozen=True)
class Search:
    """Where to look for one kind of object."""

    where: str  # as an error names it
    listing: Callable[[], Iterable[IbmObject]]
    get: Callable[[str], IbmObject | None]

    def find(self, field: str, reference: Mapping[str, str], pinned: str = "", *, is_same: bool = False) -> IbmObject:
        """`pinned` is the id that the last run found, and `is_same` says that the reference has not changed since."""
        if is_same and (obj := self.by_id(pinned)):  # Its owner may have renamed it.
            return obj
        try:
            return resolve(field, reference, self.where, self.listing, pinned)
        except Unresolved:
            # Listings lag, and the same program may have created the object a moment ago.
            if not (new := self.by_id(_key_in(reference.get("id", "")))):
                raise
            return resolve(field, reference, self.where, lambda: [new], pinned)

    def by_id(self, key: str, *, reports_denial: bool = False) -> IbmObject | None:
        """A mistyped id can get other refusals than "not found", and those mean the same here.

        Give `reports_denial` if no listing follows, because nothing else would then show that the key lacks a right.
        """
        try:
            obj = self.get(key) if key else None
        except IbmError as error:
            if error.is_transient or isinstance(error, ForeignReply) or (reports_denial and error.denied):
                raise
            return None
        return obj if obj and obj.phase is not Phase.LEAVING else None


def _key_in(id_or_crn: str) -> str:
    """A CRN ends with the object's id, except that of a workspace, which has two empty parts after it."""
    parts = id_or_crn.split(":")
    return (parts[-1] or parts[-3]) if len(parts) == _PARTS_OF_A_CRN else id_or_crn

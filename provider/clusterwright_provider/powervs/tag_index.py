"""Reads and writes the tag that is a receipt. IBM's index learns late of a new object, and its search later still.

So a search can prove that an object has the tag, but never that it lacks it. For that we ask the tagging service about
the one object. IBM limits those calls, and asks clients to search instead, so they are made only after a search.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from clusterwright.powervs.marks import RECEIPT_TAG
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.powervs.api import IbmApi, IbmError

INDEX_SECONDS = 10 * 60  # how long the index may take to learn of an object
DENIAL_SECONDS = 60  # how long IBM may go on refusing calls about an object that its search already shows
SHOWN_SECONDS = 30  # how long we wait for a search to show a new tag
_WITH_RECEIPT = f'tags:"{RECEIPT_TAG}"'
_BATCH, _PAGE = 100, 1000
_SAMPLE = 8  # It takes a search to tell lag from a denial, so we do that for only a few of the refused objects.


class TagIndex:
    def __init__(self, api: IbmApi) -> None:
        self._api, self._memory = api, api.memory.tags

    def searched(self, crns: Collection[str]) -> set[str]:
        """Returns the CRNs that a search shows with the tag. We never remove it, so an earlier sighting counts too."""
        if not self._memory.tagged.issuperset(crns):
            self._memory.tagged.update(self._search(_WITH_RECEIPT))
        return self._memory.tagged.intersection(crns)

    def tagged(self, crns: Collection[str], *, insist: bool = False) -> set[str]:
        """Returns the CRNs that have the tag, whether or not a search shows that yet.

        IBM refuses to say for an object that it has not indexed. Such an object cannot have been tagged, but a lack of
        rights gets the same refusal. With `insist`, this raises NotYet until it can tell the two apart.
        """
        found = self.searched(crns)
        found.update(side_by_side([partial(self._if_tagged, crn, insist) for crn in set(crns) - found]))
        self._memory.tagged.update(found)
        return found

    def _if_tagged(self, crn: str, insist: bool) -> list[str]:
        try:
            listed = self._api.call(self._api.tags.list_tags, attached_to=crn, limit=_PAGE)["items"]
        except IbmError as error:
            if not (error.denied or error.not_found):
                raise
            if insist and self._is_lagging(crn):
                raise NotYet(f"IBM's tag index to learn of {crn}") from None
            if insist and crn in self._memory.indexed_since:
                raise
            if insist and error.denied and not self._shows_tags_of_others():
                raise Failure(
                    f"IBM will not say whether {crn} has a receipt ({error.cause}), so it is kept. Let the API key's "
                    "owner read tags, or delete it by hand if no copy of the state has it. Then run the command again."
                ) from None
            return []
        return [crn for tag in listed if tag["name"] == RECEIPT_TAG]

    def _shows_tags_of_others(self) -> bool:
        """Whether this key may read tags at all. If it may not, a refusal says nothing about the object."""
        for crn in sorted(self._search(_WITH_RECEIPT))[:_SAMPLE]:
            with suppress(IbmError):
                self._api.call(self._api.tags.list_tags, attached_to=crn, limit=_PAGE)
                return True
        return False

    def attach(self, crns: Collection[str]) -> dict[str, str]:
        """Tags the objects, and returns IBM's reason for each that it goes on refusing."""
        progress, deadline, pause = current_operation().progress, time.monotonic() + INDEX_SECONDS, 0.25
        refused = self._attach_once(sorted(crns))
        while time.monotonic() < deadline and (late := list(filter(self._is_lagging, sorted(refused)[:_SAMPLE]))):
            progress.pause(pause, f"IBM's tag index to learn of {late[0]}", deadline)
            refused, pause = self._attach_once(sorted(refused)), min(pause * 1.5, 5)
        self._await_shown(set(crns) - refused.keys())
        return refused

    def _attach_once(self, crns: list[str]) -> dict[str, str]:
        refused: dict[str, str] = {}
        for batch in (crns[start : start + _BATCH] for start in range(0, len(crns), _BATCH)):
            resources = [{"resource_id": crn} for crn in batch]
            try:
                reply = self._api.call(self._api.tags.attach_tag, resources=resources, tag_names=[RECEIPT_TAG])
            except IbmError as error:
                if not (error.denied or error.not_found):
                    raise
                refused |= dict.fromkeys(batch, error.cause)
                continue
            failed = [result for result in reply["results"] if result.get("is_error")]
            refused |= {result["resource_id"]: result.get("message", "no reason given") for result in failed}
        return refused

    def _await_shown(self, crns: set[str]) -> None:
        """Waits so that the next run finds these receipts by its search alone. It is no error if they stay hidden."""
        deadline, pause = time.monotonic() + SHOWN_SECONDS, 0.1
        while self.searched(crns) != crns and time.monotonic() < deadline:
            current_operation().progress.pause(pause, "IBM's search to show the new receipts", deadline)
            pause = min(pause * 1.5, 3)

    def _is_lagging(self, crn: str) -> bool:
        """Whether the index's delay can still explain why IBM refuses a call about this object."""
        now = time.monotonic()
        if crn not in self._memory.indexed_since and crn in self._search(f'crn:"{crn}"'):
            self._memory.indexed_since[crn] = now
        if crn in self._memory.indexed_since:
            return now < self._memory.indexed_since[crn] + DENIAL_SECONDS
        return now < self._memory.refused_since.setdefault(crn, now) + INDEX_SECONDS

    def _search(self, query: str) -> set[str]:
        search = partial(self._api.call, self._api.search.search, account_id=self._api.account, limit=_PAGE)
        found: set[str] = set()
        page = search(query=query, fields=["crn"])
        # Even the last page has a cursor. The end is a page that brings nothing new.
        while new := {item["crn"] for item in page["items"]} - found:
            found |= new
            if "search_cursor" in page:
                page = search(search_cursor=page["search_cursor"])
        return found

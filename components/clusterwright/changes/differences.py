"""Compares recorded values with those of today's spec."""

from collections.abc import Iterator
from typing import NamedTuple

from clusterwright.changes import format1
from clusterwright.changes.keys import general_key, row_for
from clusterwright.changes.rows import Effect
from clusterwright.changes.settings import Settings
from clusterwright.changes.values import UNSET, as_text, describe_change, is_digest, is_secret_key
from clusterwright.contract.record import Value, Values
from clusterwright.spec.values import COMPUTED


class Difference(NamedTuple):
    key: str
    was: Value
    now: Value

    @property
    def effect(self) -> Effect | None:
        row = row_for(self.key)
        return row.effect if row else None

    @property
    def label(self) -> str:
        """Names the value for the user. Two recorded values are not what the spec has under the same key."""
        block, _, _ = self.key.rpartition(".")
        if general_key(self.key) == "GROUP.version":
            return f"{block} (Kubernetes version)"
        if general_key(self.key) == "metal.hosts.NAME.networkData":
            return f"the network data of {block.rpartition('.')[2]}"
        return self.key

    @property
    def change(self) -> str:
        return describe_change(self.was, self.now)


def unequal(before: Values, after: Values, settings: Settings) -> Iterator[Difference]:
    """Yields each key whose value is not the same. `after` is a part of `settings`, which are today's."""
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key, UNSET), after.get(key, UNSET)
        # A record from before a key existed has that key's default, so a release that adds a key rolls nothing.
        if was == now or (key not in before and key in settings.at_default):
            continue
        if is_secret_key(key) and key not in after:  # The file that held it is gone, which is a difference already.
            continue
        if not (is_digest(was) and format1.is_digest_of(was, key, after, settings.cloud)):
            yield Difference(key, was, now)


def differences(before: Values, after: Values, settings: Settings) -> Iterator[Difference]:
    """Like `unequal`, but skips a value that comes from another resource's Output, because we do not know it."""
    return (found for found in unequal(before, after, settings) if COMPUTED not in as_text([found.was, found.now]))

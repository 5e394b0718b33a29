"""The cloud objects, and the values of the keys that change in place, as the last finished `up` left them.

Only the summary reads this. It is not part of the record, which is written before the work begins.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict

from clusterwright.changes.differences import Difference
from clusterwright.changes.keys import keys_in
from clusterwright.changes.rows import Effect
from clusterwright.changes.settings import dumped_spec
from clusterwright.changes.values import as_text, digest, plain
from clusterwright.contract.record import Value, Values
from clusterwright.layout.cluster import Layout
from clusterwright.layout.parts import Part
from clusterwright.spec.values import COMPUTED

_LONGEST_KEPT = 200


class Applied(TypedDict):
    parts: Mapping[str, Sequence[str]]  # by the name of each `Part`
    values: Values


def applied_of(layout: Layout[Any], before: Applied | None) -> Applied:
    own = layout.parts()
    parts = {part.name: list(own.get(part, ())) for part in Part}
    if before and (bucket := before["parts"].get(Part.BACKUP_BUCKET.name)):  # Once made, it stays until destroy.
        parts[Part.BACKUP_BUCKET.name] = list(bucket)
    values = {
        key: _kept(plain(value))
        for key, row, value in keys_in(dumped_spec(layout, exclude_defaults=False))
        if row.effect in (Effect.IN_PLACE, Effect.NEW_MACHINES_ONLY)
    }
    return Applied(parts=parts, values=values)


def _kept(value: Value) -> Value:
    """A policy or a certificate is too long to show, so its digest will do."""
    return digest(value) if len(as_text(value)) > _LONGEST_KEPT and not isinstance(value, list) else value


def parts_missing_from(one: Applied | None, other: Applied | None) -> Iterator[tuple[Part, list[str]]]:
    """Yields what only `other` has. A kind that one of them does not know of, being older, is left out."""
    for part in Part if other else ():
        known = one["parts"].get(part.name) if one else ()
        items = other["parts"].get(part.name, ()) if other and known is not None else ()
        if missing := [item for item in items if item not in (known or ())]:
            yield part, missing


def edited_values(before: Applied | None, after: Applied) -> Iterator[Difference]:
    """A key that only one side has belongs to a group, a host or an add-on that comes or goes."""
    earlier = before["values"] if before else {}
    for key, now in sorted(after["values"].items()):
        if (was := earlier.get(key, now)) != now and COMPUTED not in as_text([was, now]):
            yield Difference(key, was, now)

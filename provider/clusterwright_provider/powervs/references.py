"""Turns an id or a name from the spec into exactly one object."""

from collections.abc import Callable, Iterable, Mapping

from clusterwright.spec import Problem, SpecError
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.kinds.base import IbmObject, Phase


class Unresolved(Failure):
    def __init__(self, problem: Problem) -> None:
        super().__init__(str(SpecError([problem])))


def resolve(
    field: str,
    reference: Mapping[str, str],
    where: str,
    listing: Callable[[], Iterable[IbmObject]],
    before: str = "",
) -> IbmObject:
    """`before` is the id that earlier runs found. A namesake that appears later does not take its place."""
    ((how, value),) = reference.items()
    found = [
        seen
        for seen in listing()
        if seen.phase is not Phase.LEAVING
        and value in ((seen.key, seen.crn or seen.key) if how == "id" else (seen.name, seen.item.get("name")))
    ]
    found = [seen for seen in found if seen.key == before] or found
    if not found:
        message = f"was not found in {where}; correct it"
    elif len(found) > 1:
        message = f"matches {', '.join(sorted(seen.key for seen in found))} in {where}; give one of them as id"
    elif before and found[0].key != before:
        message = f"is {found[0].key}, but the cluster was built on {before}; change it back, or make a new cluster"
    else:
        return found[0]
    raise Unresolved(Problem(f"{field}.{how}", message, value))

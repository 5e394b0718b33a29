"""Turns an id or a name from the spec into exactly one object."""

from collections.abc import Callable, Iterable, Mapping

from clusterwright.spec import Problem, SpecError
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase


class Unresolved(Failure):
    def __init__(self, problem: Problem) -> None:
        super().__init__(str(SpecError([problem])))


def resolve(
    field: str,
    reference: Mapping[str, str],
    where: str,
    listing: Callable[[], Iterable[IbmObject]],
    pinned: str = "",
) -> IbmObject:
    """`pinned` is the id that earlier runs found. Another object that is later given the same name is ignored."""
    ((id_or_name, value),) = reference.items()
    found = [
        obj
        for obj in listing()
        if obj.phase is not Phase.LEAVING
        and value in ((obj.key, obj.crn or obj.key) if id_or_name == "id" else (obj.name, obj.item.get("name")))
    ]
    found = [obj for obj in found if obj.key == pinned] or found
    if not found:
        message = f"was not found in {where}; correct it"
    elif len(found) > 1:
        message = f"matches {', '.join(sorted(obj.key for obj in found))} in {where}; give one of them as id"
    elif pinned and found[0].key != pinned:
        message = f"is {found[0].key}, but the cluster was built on {pinned}; change it back, or make a new cluster"
    else:
        return found[0]
    raise Unresolved(Problem(f"{field}.{id_or_name}", message, value))

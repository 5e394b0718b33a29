"""Decides which rule of the API's security group lets in each range.

AWS refuses two rules for one range, and the engine creates new resources before it deletes old ones. So a range must
never move from one rule to another. The rule that holds it keeps it, even if the reason for letting it in changes.
"""

from collections.abc import Mapping
from itertools import count

_MOST_RANGES = 59  # AWS allows 60 rules in a security group, and one may be the rule for the nodes.


def rule_names(wanted: Mapping[str, str], recorded: Mapping[str, str]) -> dict[str, str]:
    """Returns the name of the rule for each key of `wanted`. A key that repeats an earlier range is left out.

    `wanted` gives each range by the name that a new rule for it would get. A range that is not known yet is empty.
    `recorded` gives the range of each rule in the state, by its name.
    """
    distinct: dict[str, str] = {}
    for key, cidr in wanted.items():
        if not cidr or cidr not in distinct.values():
            distinct[key] = cidr
    holders = {cidr: name for name, cidr in recorded.items()}
    names = {key: holders[cidr] for key, cidr in distinct.items() if cidr in holders}
    for key in [key for key in distinct if key not in names]:
        choices = (key if number == 1 else f"{key}-{number}" for number in count(1))
        names[key] = next(name for name in choices if name not in names.values())
    # If the old and the new rules do not fit in the group together, old ones are changed instead of being deleted.
    if len({*recorded, *names.values()}) > _MOST_RANGES:
        new = [key for key, name in names.items() if name not in recorded]
        names |= zip(new, sorted(recorded.keys() - names.values()), strict=False)
    return names

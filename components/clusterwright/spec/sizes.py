"""How many entries a list or map of the spec may have. A longer one is refused before any of its entries is read."""

from collections.abc import Mapping

MOST_ENTRIES = 1000
# By the name of the field. A region has a zone for each letter at most, and each manifest may be a large file.
OTHER_LIMITS: Mapping[str, int] = {
    "hosts": 10_000,
    "replace": 5000,
    "manifests": 200,
    "addons": 100,
    "pod_roles": 200,
    "zones": 26,
    "subnets": 26,
}
# A cloud allows far fewer of these than MOST_ENTRIES. Their own checks state that number, which is the one to know.
_LIMITED_BY_THE_CLOUD = ("allowed_cidrs", "tags", "security_group_ids", "subnet_ids")


def check_size(field: str, value: object) -> None:
    most = OTHER_LIMITS.get(field, MOST_ENTRIES)
    if isinstance(value, list | tuple | dict) and len(value) > most and field not in _LIMITED_BY_THE_CLOUD:
        raise ValueError(f"has {len(value)} entries, and the limit is {most}; list fewer")

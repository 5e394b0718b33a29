"""When the real plugin asks the engine to delete a resource before it creates the replacement."""

from collections.abc import Collection, Mapping
from typing import Any


def deletes_first(inputs: Mapping[str, Any], replaces: Collection[str]) -> bool:
    """The bridge can generate any input called `name`. If the program sets it, the two objects might share it.

    The bridge then deletes first, even if the name is what changes. Its adapter for Terraform's newer framework lacks
    this rule, but every type in the catalogue that has a name is written with the older SDK.
    """
    return bool(replaces) and inputs.get("name") is not None

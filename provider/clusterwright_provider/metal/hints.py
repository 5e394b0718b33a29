"""Converts root device hints between the spec's names and Ironic's."""

from collections.abc import Mapping
from typing import Any

from clusterwright.metal.contract import Hints
from clusterwright_provider.metal.api import Body

# Ironic's name for each of Metal3's root device hints, and how it is compared.
_HINTS = {
    "deviceName": ("name", "s=="),
    "hctl": ("hctl", "s=="),
    "model": ("model", "<in>"),
    "vendor": ("vendor", "<in>"),
    "serialNumber": ("serial", "s=="),
    "minSizeGigabytes": ("size", ">="),
    "wwn": ("wwn", "s=="),
    "wwnWithExtension": ("wwn_with_extension", "s=="),
    "wwnVendorExtension": ("wwn_vendor_extension", "s=="),
}
_BY_IRONICS_NAME = {name: (key, operator) for key, (name, operator) in _HINTS.items()}


def hints_for_ironic(given: Hints) -> Body:
    hints: Body = {_HINTS[key][0]: f"{_HINTS[key][1]} {value}" for key, value in given.items() if key in _HINTS}
    if given.get("deviceName", "").startswith("/dev/disk/by-path/"):
        hints["by_path"] = hints.pop("name")
    return hints | ({"rotational": given["rotational"]} if "rotational" in given else {})


def hints_from_ironic(found: Mapping[str, Any]) -> Body:
    """A node's owner can write expressions that the spec has no form for. Each gets a key that matches no disk."""
    hints: Body = {}
    for name, expression in found.items():
        key, operator = _BY_IRONICS_NAME.get("name" if name == "by_path" else name, ("", ""))
        first, _, value = str(expression).strip().partition(" ")
        if name == "rotational" and isinstance(expression, bool):
            hints[name] = expression
        elif key and first == operator and (name != "size" or value.isdigit()):
            hints[key] = int(value) if name == "size" else value.strip()
        elif operator == "s==" and not value:  # with no operator, Ironic compares for equality
            hints[key] = first
        else:
            hints[f"Ironic's {name}"] = expression
    return hints

"""Chooses the disk that gets a host's image. A rebuild must write the same disk, even if its device name changed."""

from collections.abc import Sequence
from typing import Any

from clusterwright.metal.contract import Disk, Hints
from clusterwright.spec import Problem, SpecError

# Each of these hints identifies one disk, and never changes. The values are their names in Ironic's inventory.
_IDENTITIES = {"serialNumber": "serial", "wwn": "wwn", "wwnWithExtension": "wwn_with_extension"}
# These hints never change either, but several disks can share them.
_TRAITS = ("model", "vendor", "minSizeGigabytes", "rotational", "wwnVendorExtension")
_GIB = 1024**3
_SMALLEST_ROOT = 4 * _GIB  # Ironic's ramdisk ignores smaller disks


def identity_in(hints: Hints | None) -> dict[str, Any]:
    return {key: value for key, value in (hints or {}).items() if key in _IDENTITIES}


def described(hints: Hints) -> str:
    return ", ".join(f"{key} {value}" for key, value in sorted(hints.items()))


def first_root(wanted: Hints, disks: Sequence[Disk]) -> Hints:
    """Returns the hints for the first deployment of a host that enters the cluster.

    Ironic never says which disk it wrote. So we pick the disk that Ironic would, and ask for it by its serial number.
    """
    if identity_in(wanted):
        return wanted
    if fitting := _fitting(wanted, disks):
        chosen = fitting[0] if wanted else min(fitting, key=lambda disk: (disk["size"], str(disk.get("name"))))
        if identity := _identity_of(chosen, disks):
            return _stable_hints(wanted) | identity
    return {**wanted, **(_identity_of(disks[0], disks) if len(disks) == 1 else {})}


def same_root(host: str, written: Hints | None, wanted: Hints, disks: Sequence[Disk], *, may_be_new: bool) -> Hints:
    """Returns the hints for a rebuild. Raises SpecError if they could select any disk but the current root disk.

    `written` are the hints of the last deployment, if they are known. With `may_be_new`, the user has confirmed that
    `wanted` may name another disk.
    """
    field, stated = f"metal.hosts.{host}.rootDevice", identity_in(wanted)
    known = identity_in(written) or _inferred_identity(written or {}, disks)
    if stated and (may_be_new or not known):
        return _stable_hints(wanted)
    if not known:
        count = f"it has {len(disks)} disks" if len(disks) > 1 else "it may have disks that Ironic does not list"
        message = (
            f"{host} must be rebuilt, but {count}, and nothing shows for certain which one holds the system. A device "
            "name can change at any boot, so the rebuild could overwrite data. Run `lsblk -o NAME,SERIAL,WWN,"
            "MOUNTPOINT` on the host, and give the serialNumber or wwn of the disk that holds /"
        )
        raise SpecError([Problem(field, message, dict(wanted) or None)])
    edited = {key: value for key, value in _stable_hints(wanted).items() if (written or {}).get(key) != value}
    root = next(iter(_fitting(known, disks)), {_IDENTITIES[key]: value for key, value in known.items()})
    if any(_fits(root, key, value) is False for key, value in edited.items()):
        message = (
            f"does not fit the disk that holds the system of {host} ({described(known)}), so a rebuild would "
            "overwrite another disk. Change it back. If the root disk was replaced, give the new disk's serialNumber "
            f"or wwn, and in the same edit raise the number of {host} under its group's `replace`"
        )
        raise SpecError([Problem(field, message, dict(wanted))])
    return _stable_hints(wanted) | known


def _stable_hints(hints: Hints) -> dict[str, Any]:
    """Leaves out the hints that can change from one boot to the next, such as the device name."""
    return {key: value for key, value in hints.items() if key in _IDENTITIES or key in _TRAITS}


def _inferred_identity(written: Hints, disks: Sequence[Disk]) -> dict[str, Any]:
    """For hints that identify no disk. Returns the identity of the only disk that they can have selected, if any."""
    # Only the ramdisk, which gives device names, sees every disk. A BMC may list a data disk and omit the boot drive.
    if len(disks) == 1 and str(disks[0].get("name")).startswith("/dev/"):
        return _identity_of(disks[0], disks)
    fitting = _fitting(written, disks) if written and written == _stable_hints(written) else []
    could_fit = [disk for disk in disks if all(_fits(disk, *hint) is not False for hint in written.items())]
    return _identity_of(fitting[0], disks) if len(fitting) == len(could_fit) == 1 else {}


def _identity_of(disk: Disk, disks: Sequence[Disk]) -> dict[str, Any]:
    """Returns a hint that fits only this disk, if there is one. Some BMCs give every disk the same serial number."""
    for key, inventory_key in _IDENTITIES.items():
        if disk.get(inventory_key) and sum(other.get(inventory_key) == disk[inventory_key] for other in disks) == 1:
            return {key: str(disk[inventory_key]).strip()}
    return {}


def _fitting(hints: Hints, disks: Sequence[Disk]) -> list[Disk]:
    large = [disk for disk in disks if hints or (disk.get("size") or 0) >= _SMALLEST_ROOT]
    return [disk for disk in large if all(_fits(disk, key, value) for key, value in hints.items())]


def _fits(disk: Disk, key: str, value: Any) -> bool | None:
    """Returns whether the disk fits a hint, or None if the inventory does not say. A BMC knows no device names."""
    if key == "minSizeGigabytes":
        return disk["size"] >= value * _GIB if disk.get("size") else None
    inventory_key = (_IDENTITIES | {"wwnVendorExtension": "wwn_vendor_extension"}).get(key, key)
    if key == "deviceName":
        inventory_key = "by_path" if value.startswith("/dev/disk/by-path/") else "name"
    if (found := disk.get(inventory_key)) is None or (key == "deviceName" and not str(found).startswith("/dev/")):
        return None
    found, value = str(found).strip().lower(), str(value).lower()
    return bool(value in found if key in ("model", "vendor") else value == found)

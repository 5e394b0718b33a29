"""Which disk of a host gets the image. A rebuild must write the same one again, whatever Linux calls it by then."""

from collections.abc import Mapping, Sequence
from typing import Any

from clusterwright.spec import Problem, SpecError

Hints = Mapping[str, Any]  # with the keys of `rootDevice`
Disk = Mapping[str, Any]  # as Ironic's inventory lists it

# Each of these hints fits one disk for its whole life. The values are the inventory's names for them.
_IDENTITIES = {"serialNumber": "serial", "wwn": "wwn", "wwnWithExtension": "wwn_with_extension"}
_TRAITS = ("model", "vendor", "minSizeGigabytes", "rotational", "wwnVendorExtension")
_GIB = 1024**3
_SMALLEST_ROOT = 4 * _GIB  # Ironic's ramdisk passes over smaller disks


def identity_in(hints: Hints | None) -> dict[str, Any]:
    return {key: value for key, value in (hints or {}).items() if key in _IDENTITIES}


def described(hints: Hints) -> str:
    return ", ".join(f"{key} {value}" for key, value in sorted(hints.items()))


def first_root(wanted: Hints, disks: Sequence[Disk]) -> Hints:
    """The hints for a host that enters the cluster.

    Ironic never says which disk it wrote. So we choose as it would, and ask for that disk by its serial number.
    """
    if identity_in(wanted):
        return wanted
    if fitting := _fitting(wanted, disks):
        chosen = fitting[0] if wanted else min(fitting, key=lambda disk: (disk["size"], str(disk.get("name"))))
        if identity := _identity_of(chosen, disks):
            return _lasting(wanted) | identity
    return {**wanted, **(_identity_of(disks[0], disks) if len(disks) == 1 else {})}


def same_root(host: str, written: Hints | None, wanted: Hints, disks: Sequence[Disk], *, may_be_new: bool) -> Hints:
    """The hints for a rebuild. Raises SpecError unless they can only fit the disk that holds the image now.

    `written` are the hints of the last deployment, if they are known. With `may_be_new`, the user has confirmed that
    `wanted` may name another disk.
    """
    field, stated = f"metal.hosts.{host}.rootDevice", identity_in(wanted)
    known = identity_in(written) or _inferred(written or {}, disks)
    if stated and (may_be_new or not known):
        return _lasting(wanted)
    if not known:
        count = f"it has {len(disks)} disks" if len(disks) > 1 else "it may have disks that Ironic does not list"
        message = (
            f"{host} must be rebuilt, but {count}, and nothing shows for certain which one holds the system. A device "
            "name can change at any boot, so the rebuild could overwrite data. Run `lsblk -o NAME,SERIAL,WWN,"
            "MOUNTPOINT` on the host, and give the serialNumber or wwn of the disk that holds /"
        )
        raise SpecError([Problem(field, message, dict(wanted) or None)])
    edited = {key: value for key, value in _lasting(wanted).items() if (written or {}).get(key) != value}
    root = next(iter(_fitting(known, disks)), {_IDENTITIES[key]: value for key, value in known.items()})
    if any(_fits(root, key, value) is False for key, value in edited.items()):
        message = (
            f"does not fit the disk that holds the system of {host} ({described(known)}), so a rebuild would "
            "overwrite another. Change it back. If the root disk was replaced, give the new one's serialNumber or "
            f"wwn, and in the same edit raise the number of {host} under its group's `replace`"
        )
        raise SpecError([Problem(field, message, dict(wanted))])
    return _lasting(wanted) | known


def _lasting(hints: Hints) -> dict[str, Any]:
    """Without those that say where a disk was found in one boot, such as its device name."""
    return {key: value for key, value in hints.items() if key in _IDENTITIES or key in _TRAITS}


def _inferred(written: Hints, disks: Sequence[Disk]) -> dict[str, Any]:
    """Which disk was written by hints that name none, if only one disk can have been."""
    # Only the ramdisk, which gives device names, sees every disk. A BMC may list a data disk and omit the boot drive.
    if len(disks) == 1 and str(disks[0].get("name")).startswith("/dev/"):
        return _identity_of(disks[0], disks)
    fitting = _fitting(written, disks) if written and written == _lasting(written) else []
    could_fit = [disk for disk in disks if all(_fits(disk, *hint) is not False for hint in written.items())]
    return _identity_of(fitting[0], disks) if len(fitting) == len(could_fit) == 1 else {}


def _identity_of(disk: Disk, disks: Sequence[Disk]) -> dict[str, Any]:
    """Some BMCs give every disk the same serial number, which identifies none."""
    for key, fact in _IDENTITIES.items():
        if disk.get(fact) and sum(other.get(fact) == disk[fact] for other in disks) == 1:
            return {key: str(disk[fact]).strip()}
    return {}


def _fitting(hints: Hints, disks: Sequence[Disk]) -> list[Disk]:
    large = [disk for disk in disks if hints or (disk.get("size") or 0) >= _SMALLEST_ROOT]
    return [disk for disk in large if all(_fits(disk, key, value) for key, value in hints.items())]


def _fits(disk: Disk, key: str, value: Any) -> bool | None:
    """None if the inventory does not say. A BMC knows no device names, for example."""
    if key == "minSizeGigabytes":
        return disk["size"] >= value * _GIB if disk.get("size") else None
    fact = (_IDENTITIES | {"wwnVendorExtension": "wwn_vendor_extension"}).get(key, key)
    if key == "deviceName":
        fact = "by_path" if value.startswith("/dev/disk/by-path/") else "name"
    if (found := disk.get(fact)) is None or (key == "deviceName" and not str(found).startswith("/dev/")):
        return None
    found, value = str(found).strip().lower(), str(value).lower()
    return bool(value in found if key in ("model", "vendor") else value == found)

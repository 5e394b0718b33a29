"""Recognises an image that Ironic would not write. Ironic finds that out itself only after it has wiped the host."""

from urllib.parse import urlsplit

# Ironic refuses every other format, unless its operator has added it to [conductor] permitted_image_formats.
_PERMITTED = ("raw", "qcow2")
_OTHER_FORMATS = ("vdi", "vmdk", "vhd", "vhdx")
_PACKED = ("gz", "xz", "bz2", "zip", "tar", "ova")


def why_unwritable(url: str, disk_format: str | None) -> str:
    """Returns the cause and the remedy, to follow the image's name. The text is empty if the image can be written."""
    suffix = urlsplit(url).path.rpartition(".")[2].lower()
    if suffix in _PACKED:
        return f"is packed as .{suffix}, and Ironic does not unpack that; serve the unpacked disk image instead"
    if (found := suffix if suffix in _OTHER_FORMATS else disk_format) not in _PERMITTED:
        return f"has the format {found}, which Ironic refuses by default; convert it with `qemu-img convert -O qcow2`"
    return ""

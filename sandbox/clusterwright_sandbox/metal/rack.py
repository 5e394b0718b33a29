"""Fixed facts about the sandbox's hosts, images and logins: the values that a user would put in a stack file."""

import hashlib

HOSTS = 24
WITH_TWO_NICS = (3, 23, 24)
IRONIC_USER, IRONIC_PASSWORD = "sandbox", "sandbox-ironic-password"
ROTATED_IRONIC_PASSWORD = "sandbox-rotated-ironic-password"
BMC_USER, BMC_PASSWORD, ROTATED_BMC_PASSWORD = "admin", "sandbox-bmc-password", "sandbox-rotated-password"
DISKS = ("disk-0", "disk-1")  # as the BMC calls them
DISK_GIB = 480
IMAGE_PATH = "/images/"


def name_of(number: int) -> str:
    return f"host-{number:02}"


def mac_of(number: int) -> str:
    return f"52:54:00:c1:00:{number:02}"


def macs_of(number: int) -> list[str]:
    """Returns the MACs of all of a host's interfaces, the boot MAC first."""
    return [mac_of(number), *([f"52:54:00:c1:01:{number:02}"] if number in WITH_TWO_NICS else [])]


def serial_of(number: int, disk: int) -> str:
    return f"S5{'AB'[disk]}{number}"


def wwn_of(number: int, disk: int) -> str:
    return f"0x5000c50{disk}{0x9F + number:x}"


def lease_of(number: int) -> str:
    return f"198.18.1.{number}"


def system_of(number: int) -> str:
    return f"00000000-0000-4000-8000-{number:012}"


def bmc_of(url: str, number: int, scheme: str = "redfish-virtualmedia") -> str:
    return f"{scheme}+{url}/redfish/v1/Systems/{system_of(number)}"


def image_bytes(name: str) -> bytes:
    """Returns the contents of a fake image. The site serves one under any name that starts with `node`."""
    return f"{name}\n".encode().ljust(4096, b"\0")


def image_of(url: str, name: str = "node.raw") -> dict[str, str]:
    return {"url": url + IMAGE_PATH + name, "checksum": f"sha256:{hashlib.sha256(image_bytes(name)).hexdigest()}"}

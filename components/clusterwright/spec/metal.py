"""The `metal` block, and a machine on bare metal."""

import os
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PlainValidator

from clusterwright.spec.base import Model
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright.spec.machine import Machine
from clusterwright.spec.node import SecretRef
from clusterwright.spec.values import Address, Cidr, Distinct, Flag, Name, Text, matching, text, whole_number

Cleaning = Literal["metadata", "none"]
_BOOT_MODES = {mode.lower(): mode for mode in ("uefi", "uefiSecureBoot", "legacy")}
_FORMATS = ("raw", "qcow2", "vdi", "vmdk")


def _url(value: Any) -> str:
    found = re.fullmatch(r"https?://([^/?#]+)[!-~]*", url := text(value))
    if found and "@" in found[1]:
        raise ValueError("must hold no login, which would be stored in plain text; remove it")
    if not found or not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?", found[1], re.ASCII):
        raise ValueError("must be an http or https URL")
    return url


def ironic_url(value: Any) -> str:
    """One spelling for each Ironic, as state holds on to it."""
    return _url(value).rstrip("/").removesuffix("/v1")


def ironic_in_environment() -> str | None:
    return os.environ.get("OS_ENDPOINT", "").strip() or None


def _bmc_address(value: Any) -> str:
    BmcAddress.parse(address := text(value))
    return address


def _mac(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}", value):
        raise ValueError('must be a MAC address in quotes, such as "52:54:00:07:00:01"')
    return value.lower().replace("-", ":")


def _boot_mode(value: Any) -> str:
    if (mode := _BOOT_MODES.get(text(value).lower())) is None:
        raise ValueError(f"must be one of {', '.join(_BOOT_MODES.values())}")
    return mode


def _hint(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("YAML read this as something other than text, which may have changed it; put it in quotes")
    if not re.fullmatch("[ -~]*[!-~][ -~]*", value):
        raise ValueError("must be printable ASCII, as `lsblk` shows it")
    return value.strip()


Hint = Annotated[str, PlainValidator(_hint)]


class Ironic(Model):
    url: Annotated[str, PlainValidator(ironic_url)] | None = None
    """Fixed for the cluster's life. Unless set, `OS_ENDPOINT`."""


class Network(Model):
    """Without `cidr`, hosts use DHCP."""

    cidr: Cidr | None = None
    """With `gateway`, it gives hosts static addresses."""
    gateway: Address | None = None
    """Required with `cidr`."""
    dns: Annotated[tuple[Address, ...], Distinct] = ()
    """The name servers' addresses."""
    vlan: Annotated[int, PlainValidator(whole_number(1, 4094))] | None = None
    """A tag for the machines' network."""
    mtu: Annotated[int, PlainValidator(whole_number(1280, 9216))] = 1500
    """From 1280 to 9216."""


class BmcLogin(Model):
    refused = {"address": "each host has its own; move it under metal.hosts"}

    username: Annotated[str, PlainValidator(matching(r"[^\x00-\x1f]+", "must be the BMC's user name"))] | None = None
    """Required with a password."""
    password: SecretRef | None = None
    """`{secret: key}`."""
    verify_tls: Flag = True
    """Whether Ironic checks the BMC's certificate."""


class Bmc(BmcLogin):
    refused = {}

    address: Annotated[str, PlainValidator(_bmc_address)]
    """In one of Metal3's schemes, such as `redfish-virtualmedia://10.21.0.11/redfish/v1/Systems/1`."""


class RootDevice(Model):
    device_name: Hint | None = None
    """Such as `/dev/sda`. It can change at any boot, so it does not identify the disk for a roll."""
    hctl: Hint | None = None
    """The SCSI address, such as `"0:0:0:0"`."""
    model: Hint | None = None
    """A part of it."""
    vendor: Hint | None = None
    """A part of it."""
    serial_number: Hint | None = None
    """As `lsblk` shows it."""
    min_size_gigabytes: Annotated[int, PlainValidator(whole_number(1, 10**6))] | None = None
    """The least size."""
    wwn: Hint | None = None
    """The disk's unique id, in quotes."""
    wwn_with_extension: Hint | None = None
    """That id with the vendor's extension."""
    wwn_vendor_extension: Hint | None = None
    """The extension alone."""
    rotational: Flag | None = None
    """False for solid state."""


class Host(Model):
    """One without `bmc` is a node that someone else has enrolled."""

    boot_mac: Annotated[str, PlainValidator(_mac)]
    """The MAC on the machines' network. It says which host this is."""
    bmc: Bmc | None = None
    """Its address, and what differs from `metal.bmc`. Leave it out for a node that someone else enrolled."""
    address: Address | None = None
    """Required with `network.cidr`. Under DHCP, give the host's reservation if it has one."""
    boot_mode: Annotated[str, PlainValidator(_boot_mode)] = "uefi"
    """`uefi`, `uefiSecureBoot` or `legacy`."""
    root_device: RootDevice = Field(default_factory=RootDevice)
    """Which disk gets the image. Unless set, the smallest. Give `serialNumber` or `wwn` if there are several."""
    network_data: Text | None = None
    """A project file like OpenStack's `network_data.json`, for bonds. Each link needs an `mtu`."""
    inspect: Flag = True
    """False skips inspection, for a BMC that does not list the boot MAC."""
    wipe_if_running: Flag = False
    """Takes the host even if it is powered on and this cluster did not power it on. Whatever runs there is lost."""


class Metal(Model):
    ironic: Ironic = Field(default_factory=Ironic)
    """Its login comes from the environment."""
    allow_http: Flag = False
    """Lets Ironic and Keystone be reached without TLS. CA keys and BMC passwords then cross the network unencrypted."""
    network: Network = Field(default_factory=Network)
    """Without `cidr`, hosts use DHCP."""
    cleaning: Cleaning = "metadata"
    """With `none`, no disk is erased when a host enters or leaves, not even a control plane's."""
    bmc: BmcLogin = Field(default_factory=BmcLogin)
    """The login for every host."""
    hosts: dict[Name, Host] = {}
    """By the name of its node in Kubernetes. One that no group names is a spare."""

    def bmc_of(self, host: Host) -> Bmc | None:
        """With the login that it does not override."""
        if host.bmc is None:
            return None
        inherited = self.bmc.model_fields_set - host.bmc.model_fields_set
        return host.bmc.model_copy(update={key: getattr(self.bmc, key) for key in inherited})


class MetalVip(Model):
    address: Address
    """A free address on the hosts' network."""


class DiskImage(Model):
    url: Annotated[str, PlainValidator(_url)]
    """Where Ironic and the hosts can download it."""
    checksum: Annotated[
        str,
        PlainValidator(
            matching(
                "sha256:[0-9a-fA-F]{64}|sha512:[0-9a-fA-F]{128}",
                "must be sha256: or sha512:, then the hex digits that sha256sum or sha512sum prints",
            )
        ),
        AfterValidator(str.lower),
    ]
    """`sha256:` or `sha512:`, then the hex digits."""
    format: Literal["raw", "qcow2", "vdi", "vmdk"] | None = None
    """Required unless the URL's suffix says it."""

    @property
    def disk_format(self) -> str | None:
        """None for a suffix such as .img, which says nothing."""
        suffix = urlsplit(self.url).path.rpartition(".")[2].lower()
        return self.format or (suffix if suffix in _FORMATS else None)


class MetalMachine(Machine):
    refused = {"type": "a host is what it is; remove this key"}

    image: DiskImage | None = None
    """Required here or in each group. A whole disk with cloud-init."""

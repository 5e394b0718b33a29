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
RamdiskNetwork = Literal["host", "dhcp"]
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
    """Normalises Ironic's URL. The URL is recorded in state, so each Ironic must have only one spelling."""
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


def _several(macs: tuple[str, ...]) -> tuple[str, ...]:
    if len(macs) < 2:
        raise ValueError("needs at least two MAC addresses; add another, or remove the bond")
    return macs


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
    """The URL of Ironic's API. Defaults to `OS_ENDPOINT`. It cannot change once the cluster exists."""


class Network(Model):
    """The hosts' network. Without `cidr`, hosts use DHCP."""

    cidr: Cidr | None = None
    """The range of the hosts' network. Set it, with `gateway`, to give hosts static addresses instead of DHCP."""
    gateway: Address | None = None
    """The address of the hosts' default gateway. Required with `cidr`."""
    dns: Annotated[tuple[Address, ...], Distinct] = ()
    """The addresses of the hosts' DNS servers."""
    vlan: Annotated[int, PlainValidator(whole_number(1, 4094))] | None = None
    """The VLAN id of the hosts' network, if its traffic is tagged."""
    mtu: Annotated[int, PlainValidator(whole_number(1280, 9216))] = 1500
    """The MTU of the hosts' network, from 1280 to 9216."""


class BmcLogin(Model):
    refused = {"address": "each host has its own; move it under metal.hosts"}

    username: Annotated[str, PlainValidator(matching(r"[^\x00-\x1f]+", "must be the BMC's user name"))] | None = None
    """The BMC's user name. Required with a password."""
    password: SecretRef | None = None
    """The BMC's password, as `{secret: key}`."""
    verify_tls: Flag = True
    """Whether Ironic checks the BMC's certificate."""


class Bmc(BmcLogin):
    refused = {}

    address: Annotated[str, PlainValidator(_bmc_address)]
    """The BMC's URL in one of Metal3's schemes, such as `redfish-virtualmedia://10.21.0.11/redfish/v1/Systems/1`."""


class RootDevice(Model):
    device_name: Hint | None = None
    """The disk's name, such as `/dev/sda`. Names can change at any boot, so a roll cannot identify the disk by this."""
    hctl: Hint | None = None
    """The disk's SCSI address, such as `"0:0:0:0"`."""
    model: Hint | None = None
    """Text that the disk's model name must contain."""
    vendor: Hint | None = None
    """Text that the name of the disk's vendor must contain."""
    serial_number: Hint | None = None
    """The disk's serial number, as `lsblk` shows it."""
    min_size_gigabytes: Annotated[int, PlainValidator(whole_number(1, 10**6))] | None = None
    """The disk's minimum size."""
    wwn: Hint | None = None
    """The disk's World Wide Name (WWN), in quotes."""
    wwn_with_extension: Hint | None = None
    """The disk's WWN followed by the vendor's extension."""
    wwn_vendor_extension: Hint | None = None
    """The vendor's extension of the disk's WWN, on its own."""
    rotational: Flag | None = None
    """True for a spinning disk, and false for a solid-state disk."""


class Bond(Model):
    macs: Annotated[tuple[Annotated[str, PlainValidator(_mac)], ...], Distinct, AfterValidator(_several)]
    """The MAC addresses of the bond's interfaces, `bootMac` among them."""
    mode: Literal[
        "802.3ad", "active-backup", "balance-rr", "balance-xor", "broadcast", "balance-tlb", "balance-alb"
    ] = "active-backup"
    """Linux's bonding mode. `802.3ad` needs LACP on the switch."""


class Host(Model):
    """A physical host. A host without `bmc` is an Ironic node that someone else has enrolled."""

    boot_mac: Annotated[str, PlainValidator(_mac)]
    """The MAC address of the host's interface on the machines' network. It identifies the host."""
    bmc: Bmc | None = None
    """The BMC's address, and any overrides of `metal.bmc`. Leave it out for a node that someone else enrolled."""
    address: Address | None = None
    """The host's IP address. Required with `network.cidr`. Under DHCP, give the host's reservation if it has one."""
    boot_mode: Annotated[str, PlainValidator(_boot_mode)] = "uefi"
    """The firmware's boot mode: `uefi`, `uefiSecureBoot` or `legacy`."""
    root_device: RootDevice = Field(default_factory=RootDevice)
    """Selects the disk for the image, by default the smallest. With several disks, give `serialNumber` or `wwn`."""
    bond: Bond | None = None
    """Joins several of the host's interfaces into one, which then gets the host's address."""
    network_data: Text | None = None
    """A project file in the format of OpenStack's `network_data.json`, in place of ours. Each link needs an `mtu`."""
    inspect: Flag = True
    """Whether Ironic inspects the host. Set it to false if the BMC does not list the boot MAC."""
    wipe_if_running: Flag = False
    """Uses the host even if it is powered on and this cluster did not power it on. Whatever runs there is lost."""


class Metal(Model):
    ironic: Ironic = Field(default_factory=Ironic)
    """The Ironic service that manages the hosts. Its login comes from the environment."""
    allow_http: Flag = False
    """Lets Ironic and Keystone be reached without TLS. CA keys and BMC passwords then cross the network unencrypted."""
    network: Network = Field(default_factory=Network)
    """The hosts' network. Without `cidr`, hosts use DHCP."""
    cleaning: Cleaning = "metadata"
    """How disks are erased when a host enters or leaves the cluster. `none` erases none, not even a control plane's."""
    ramdisk_network: RamdiskNetwork = "host"
    """With virtual media, Ironic's ramdisk gets the `host`'s static address. Set `dhcp` for a provisioning network."""
    bmc: BmcLogin = Field(default_factory=BmcLogin)
    """The BMC login for every host. A host's own `bmc` can override it."""
    hosts: dict[Name, Host] = {}
    """The hosts, each under its Kubernetes node name. A host that no group lists is a spare."""

    def bmc_of(self, host: Host) -> Bmc | None:
        """Returns the host's BMC settings, with `metal.bmc` filling in the keys that the host does not set."""
        if host.bmc is None:
            return None
        inherited = self.bmc.model_fields_set - host.bmc.model_fields_set
        return host.bmc.model_copy(update={key: getattr(self.bmc, key) for key in inherited})


class MetalVip(Model):
    address: Address
    """The virtual IP, which must be a free address on the hosts' network."""


class DiskImage(Model):
    url: Annotated[str, PlainValidator(_url)]
    """The image's URL, which both Ironic and the hosts must be able to reach."""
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
    """The image's checksum: `sha256:` or `sha512:`, followed by the hex digits."""
    format: Literal["raw", "qcow2", "vdi", "vmdk"] | None = None
    """The image's disk format, unless the URL's suffix gives it. Only `raw` and `qcow2` can be written to a host."""

    @property
    def disk_format(self) -> str | None:
        """The stated format, or else the URL's suffix. None if the suffix names no format, as with .img."""
        suffix = urlsplit(self.url).path.rpartition(".")[2].lower()
        return self.format or (suffix if suffix in _FORMATS else None)


class MetalMachine(Machine):
    refused = {**Machine.refused, "type": "bare metal has no machine types; remove this key"}

    image: DiskImage | None = None
    """A whole-disk image that includes cloud-init. Required here or in each group."""

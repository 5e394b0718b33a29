"""A host as the program declares it, or as the state has recorded it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Self

from clusterwright.changes.values import digest
from clusterwright.metal.bonds import with_both_spellings
from clusterwright.metal.contract import Hints, HostDeployment, HostInputs, OnDisk
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.marks import MARK, claim_id, node_name
from clusterwright.metal.network_data import NetworkData, for_cloud_init
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright_provider.metal.api import Body
from clusterwright_provider.metal.hints import hints_for_ironic
from clusterwright_provider.metal.ramdisk_network import for_ramdisk

NO_NEUTRON = "noop"  # the network interface with which Ironic leaves the host's network alone
RAMDISK_MARK = "ramdiskNetwork"  # in a node's mark: the digest of the `network_data` that we last gave the node


@dataclass(frozen=True)
class Host:
    cluster_id: str
    name: str
    mac: str
    cluster_name: str = ""
    bmc: str = ""
    username: str = ""
    password: str = field(default="", repr=False)
    verify_tls: bool = True
    boot_mode: str = "uefi"
    inspect: bool = True
    wipe_if_running: bool = False
    erases: bool = False  # `cleaning` allows its disks to be wiped
    deployment: HostDeployment = field(default_factory=HostDeployment)  # empty for a spare
    bond_macs: tuple[str, ...] = ()
    ramdisk_uses_dhcp: bool = False
    earlier_network: str = ""  # the network data of the deployment that a spare is giving up

    @classmethod
    def of(cls, values: HostInputs) -> Self:
        """An imported host has only its cluster's id, its name and its MAC, so every other value has a default."""
        return cls(
            values["clusterId"],
            values["host"],
            values["bootMac"],
            cluster_name=values.get("clusterName", ""),
            bmc=values.get("bmc", ""),
            username=values.get("username", ""),
            password=values.get("password", ""),
            verify_tls=values.get("verifyTls", True),
            boot_mode=values.get("bootMode", "uefi"),
            inspect=values.get("inspect", True),
            wipe_if_running=values.get("wipeIfRunning", False),
            erases=values.get("cleaning") == "metadata",
            deployment=values.get("deployment", {}),
            bond_macs=tuple(values.get("bondMacs", ())),
            ramdisk_uses_dhcp=values.get("ramdiskNetwork") == "dhcp",
        )

    @property
    def claim_id(self) -> str:
        return claim_id(self.cluster_id, self.mac)

    @property
    def address(self) -> BmcAddress:
        return BmcAddress.parse(self.bmc)

    @property
    def has_credentials(self) -> bool:
        return bool(self.bmc and self.username and self.password)

    @property
    def wanted_on_disk(self) -> OnDisk:
        """Users' nodes and states hold this digest. Any change in how it is computed would rebuild their hosts."""
        if not (wanted := self.deployment):
            return {}
        parts = [
            self.boot_mode,
            wanted["image"],
            wanted["rootDevice"],
            wanted["networkData"],
            wanted["settings"],
            wanted["pool"],
        ]
        hashed = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
        return OnDisk(digest=hashed, settings=wanted["settings"], pool=wanted["pool"], role=wanted["role"])

    def matches(self, on_disk: OnDisk) -> bool:
        """Returns whether the disk holds the wanted deployment. A spare matches an empty disk."""
        return on_disk.get("digest") == self.wanted_on_disk.get("digest")

    def mark(self) -> Body:
        return {"clusterId": self.cluster_id, "clusterName": self.cluster_name, "host": self.name, "bootMac": self.mac}

    def login(self) -> Body:
        family = self.address.family
        tls = {"redfish_verify_ca": self.verify_tls} if family == "redfish" else {}
        return {f"{family}_username": self.username, f"{family}_password": self.password, **tls}

    def capabilities(self) -> dict[str, str]:
        secure = {"secure_boot": "true"} if self.boot_mode == "uefiSecureBoot" else {}
        return {"boot_mode": "bios" if self.boot_mode == "legacy" else "uefi", **secure}

    def ramdisk_network(self) -> NetworkData | None:
        """Returns the node's `network_data`, which is empty for DHCP, or None if we know no network for the host."""
        if self.ramdisk_uses_dhcp or (self.bmc and not self.address.has_virtual_media):
            return {}
        declared = self.deployment.get("networkData") or self.earlier_network
        return for_ramdisk(json.loads(declared)) if declared and self.bmc else None

    def new_node(self, driver: Body) -> Body:
        """Returns the fields of a node that Ironic needs in order to control the host."""
        address = self.address
        through_bmc = [name for name in driver["enabled_inspect_interfaces"] if "redfish" in name]
        return {
            "driver": address.driver,
            "driver_info": address.driver_info() | self.login(),
            "boot_interface": address.boot_interface,
            "deploy_interface": "direct",
            **({"network_interface": NO_NEUTRON} if NO_NEUTRON in driver["enabled_network_interfaces"] else {}),
            **({"inspect_interface": through_bmc[0]} if through_bmc else {}),
            "automated_clean": self.erases,
            "properties": {"capabilities": f"boot_mode:{self.capabilities()['boot_mode']}"},
        }

    def enrolment(self, driver: Body, on_disk: OnDisk, history: DiskHistory, *, recorded: bool) -> Body:
        """Returns the request that creates the host's node, already with our claim and the record of its disks."""
        network = self.ramdisk_network() or {}
        own = {"bmc": self.bmc, "recorded": recorded, "history": history.record(), RAMDISK_MARK: digest(network)}
        return self.new_node(driver) | {
            **({"network_data": network} if network else {}),
            "uuid": self.claim_id,
            "instance_uuid": self.claim_id,
            "name": node_name(self.cluster_id, self.name),
            "extra": {MARK: self.mark() | own},
            "instance_info": {MARK: on_disk} if on_disk else {},
        }

    def instance_info(self, root: Hints) -> Body:
        image, hints = self.deployment["image"], hints_for_ironic(root)
        algorithm, _, checksum = image["checksum"].partition(":")
        return {
            "image_source": image["url"],
            "image_os_hash_algo": algorithm,
            "image_os_hash_value": checksum,
            "image_disk_format": image["format"],
            "capabilities": self.capabilities(),
            **({"root_device": hints} if hints else {}),
            MARK: self.wanted_on_disk,
        }

    def config_drive(self, user_data: str) -> Body:
        network = for_cloud_init(json.loads(self.deployment["networkData"]), self.mac)
        return {
            "user_data": user_data,
            "meta_data": {"name": self.name, "hostname": self.name},
            "network_data": with_both_spellings(network) if self.bond_macs else network,
        }

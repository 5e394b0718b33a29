"""A node as Ironic shows it, and what its marks and states mean."""

from dataclasses import dataclass
from typing import Any, cast

from clusterwright.metal.contract import Disk, HistoryRecord, OnDisk
from clusterwright.metal.marks import MARK, PREVIOUS_MARK, claim_id
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright_provider.metal.api import Body, Ironic
from clusterwright_provider.metal.hints import hints_from_ironic

ON, OFF = "power on", "power off"
OUR_MAINTENANCE = "Clusterwright is deleting this node"
# In these states an image is on the disk. In all of them but `active`, an operator is working on the host.
RUNNING = frozenset(
    {"active", "rescue", "rescuing", "rescue wait", "rescue failed", "unrescuing", "unrescue failed"}
    | {"servicing", "service wait", "service hold", "service failed"}
)
_BEFORE_ADOPTION = frozenset(
    {"enroll", "verifying", "manageable", "inspecting", "inspect wait", "inspect failed", "adopting", "adopt failed"}
)
# A node stays in one of these states, or in a failed one, until someone makes a request.
_AT_REST = frozenset({"enroll", "manageable", "available", "active", "rescue", "error"})
FIELDS = (
    "uuid,name,provision_state,power_state,target_power_state,reservation,maintenance,maintenance_reason,fault,"
    "last_error,instance_uuid,instance_info,extra,driver_info,inspect_interface,inspection_finished_at,"
    "automated_clean,protected,retired,retired_reason,properties,provision_updated_at,secure_boot,"
    "driver,deploy_interface,network_interface,network_data"
)


@dataclass(frozen=True)
class Node:
    fields: Body

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def __str__(self) -> str:
        return f"node {self['name'] or self.id}"

    @property
    def id(self) -> str:
        return str(self["uuid"])

    @property
    def state(self) -> str:
        return str(self["provision_state"])

    @property
    def mark(self) -> Body:
        """The claim of whichever cluster has claimed the node. It is empty if none has."""
        mark = (self["extra"] or {}).get(MARK)
        return mark if isinstance(mark, dict) and {"clusterId", "bootMac", "host"} <= mark.keys() else {}

    def belongs_to(self, cluster_id: str) -> bool:
        return self.mark.get("clusterId") == cluster_id

    @property
    def is_taken_over(self) -> bool:
        """Whether someone else is using a node that still carries a cluster's mark.

        Ironic drops our claim when it undeploys, and another user may claim the node before we set it again. An
        operator can also deploy a spare of ours without touching the claim.
        """
        claims = (None, claim_id(self.mark["clusterId"], self.mark["bootMac"]))
        return self["instance_uuid"] not in claims or (self.state in RUNNING and not self.deployment)

    @property
    def is_deployed(self) -> bool:
        """Also true if a deploy or an undeploy has failed. The node must be undeployed before it can be released."""
        return self.state in RUNNING or self.state in ("deploy failed", "error")

    @property
    def is_enrolled_by_us(self) -> bool:
        return self.id == claim_id(self.mark["clusterId"], self.mark["bootMac"])

    @property
    def deployment(self) -> OnDisk:
        """What is on the root disk, or is being written to it. Ironic clears this in the same step that undeploys."""
        if previous := self._before_rebuild:
            return cast(OnDisk, dict(previous["onDisk"]))
        may_hold_image = self.state not in ("available", "deploy failed")
        return cast(OnDisk, dict((self["instance_info"] or {}).get(MARK) or {})) if may_hold_image else {}

    @property
    def _before_rebuild(self) -> Body:
        """The previous deployment, if a run put the next image in `instance_info` but was killed before the rebuild.

        A missing config drive shows this case. Writing `instance_info` removes the old config drive, and Ironic stores
        the new one only when it accepts the request to rebuild.
        """
        info = self["instance_info"] or {}
        return info.get(PREVIOUS_MARK, {}) if self.state in RUNNING and "configdrive" not in info else {}

    @property
    def history(self) -> HistoryRecord:
        """What the node shows of its disks' history. Release 0.1.0 wrote none, so we read `instance_info` too."""
        info, record = self["instance_info"] or {}, cast(HistoryRecord, dict(self.mark.get("history", {})))
        if MARK in info and "image_source" in info:
            record.setdefault("rootDevice", hints_from_ironic(info.get("root_device") or self.owners_hints))
        if previous := self._before_rebuild:
            record["rootDevice"] = previous["rootDevice"]
        if info.get(MARK, {}).get("role"):
            record["heldKeys"] = True
        return record

    @property
    def owners_hints(self) -> Body:
        """The root device hints that the node's owner has set. Ironic uses them when a deployment gives none."""
        return (self["properties"] or {}).get("root_device") or {}

    @property
    def was_started_by_us(self) -> bool:
        """Whether it is this cluster's doing if the host is on. Some Ironics leave the ramdisk running after a wipe."""
        return bool(self.mark.get("started") or self.is_deployed or self.on_disk or self.owes_wipe)

    @property
    def on_disk(self) -> OnDisk:
        """Like `deployment`, but empty while the image is being written or removed."""
        return self.deployment if self.state in RUNNING | _BEFORE_ADOPTION else {}

    @property
    def is_at_rest(self) -> bool:
        return self.state in _AT_REST or self.state.endswith(" failed")

    @property
    def is_busy(self) -> bool:
        return bool(self["reservation"] or self["target_power_state"]) or not self.is_at_rest

    @property
    def is_held_by_operator(self) -> bool:
        """Whether a person has put the node in maintenance. When Ironic does that itself, it also sets `fault`."""
        return self["maintenance"] and not self["fault"] and self["maintenance_reason"] != OUR_MAINTENANCE

    @property
    def owes_wipe(self) -> bool:
        """Whether a wipe has failed, and none has succeeded since."""
        return self.state != "available" and (self.state == "clean failed" or bool(self.mark.get("wipeOwed")))

    @property
    def inspects_through_bmc(self) -> bool:
        """Whether an inspection only asks the BMC. Any other kind of inspection restarts the host."""
        return "redfish" in (self["inspect_interface"] or "")

    def has_bmc(self, address: BmcAddress) -> bool:
        return any(address.is_same_bmc(own) for own in BmcAddress.of_node(self["driver_info"] or {}))


def read_node(ironic: Ironic, node_id: str) -> Node | None:
    found = ironic.find(f"/nodes/{node_id}?fields={FIELDS}")
    return Node(found) if found else None


def read_holder(ironic: Ironic, mac: str) -> Node | None:
    """Returns the node that has a port with this MAC, if there is one."""
    ports = ironic.call("GET", f"/ports?address={mac}&fields=node_uuid")["ports"]
    return read_node(ironic, ports[0]["node_uuid"]) if ports else None


def read_inventory(ironic: Ironic, node_id: str) -> Body:
    return dict((ironic.find(f"/nodes/{node_id}/inventory") or {}).get("inventory") or {})


def macs_in(inventory: Body) -> list[str]:
    return sorted(str(nic.get("mac_address")).lower() for nic in inventory.get("interfaces") or ())


def read_disks(ironic: Ironic, node_id: str) -> list[Disk]:
    return disks_in(read_inventory(ironic, node_id))


def disks_in(inventory: Body) -> list[Disk]:
    """Returns the disks that the last inspection found.

    If the host has a RAID controller, serial numbers are left out, because Linux sees none of those that the BMC lists.
    """
    controllers = [
        controller
        for storage in inventory.get("storage_controllers", ())
        for controller in storage["storage_controllers"]
    ]
    hidden = ("serial",) if any(controller.get("raid_types") for controller in controllers) else ()
    disks = inventory.get("disks") or ()
    return [{key: value for key, value in disk.items() if value is not None and key not in hidden} for disk in disks]


def set_to(path: str, value: object) -> Body:
    return {"op": "add", "path": path, "value": value}


def mark_with(key: str, value: object) -> Body:
    return set_to(f"/extra/{MARK}/{key}", value)

"""A node as Ironic shows it, and what its marks and states mean."""

from dataclasses import dataclass
from typing import Any

from clusterwright.metal.marks import MARK, PREVIOUS_MARK, claim_id
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright_provider.metal.api import Body, Ironic
from clusterwright_provider.metal.hints import hints_from_ironic

ON, OFF = "power on", "power off"
OUR_MAINTENANCE = "Clusterwright is deleting this node"
# An image is on the disk. In all but the first, an operator is at work on the host.
RUNNING = frozenset(
    {"active", "rescue", "rescuing", "rescue wait", "rescue failed", "unrescuing", "unrescue failed"}
    | {"servicing", "service wait", "service hold", "service failed"}
)
_BEFORE_ADOPTION = frozenset(
    {"enroll", "verifying", "manageable", "inspecting", "inspect wait", "inspect failed", "adopting", "adopt failed"}
)
_AT_REST = frozenset({"enroll", "manageable", "available", "active", "rescue", "error"})
FIELDS = (
    "uuid,name,provision_state,power_state,target_power_state,reservation,maintenance,maintenance_reason,fault,"
    "last_error,instance_uuid,instance_info,extra,driver_info,inspect_interface,inspection_finished_at,"
    "automated_clean,protected,retired,retired_reason,properties,provision_updated_at,secure_boot"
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
        """Empty unless some cluster has claimed it."""
        mark = (self["extra"] or {}).get(MARK)
        return mark if isinstance(mark, dict) and {"clusterId", "bootMac", "host"} <= mark.keys() else {}

    def is_of(self, cluster_id: str) -> bool:
        return self.mark.get("clusterId") == cluster_id

    @property
    def is_taken_over(self) -> bool:
        """Ironic drops a claim as it undeploys, and another user may be quicker than we are to set it again.

        An operator can also deploy a spare of ours without touching the claim.
        """
        claims = (None, claim_id(self.mark["clusterId"], self.mark["bootMac"]))
        return self["instance_uuid"] not in claims or (self.state in RUNNING and not self.deployment)

    @property
    def is_deployed(self) -> bool:
        """Or was meant to be. Only undeploying leads on from there."""
        return self.state in RUNNING or self.state in ("deploy failed", "error")

    @property
    def is_enrolled_by_us(self) -> bool:
        return self.id == claim_id(self.mark["clusterId"], self.mark["bootMac"])

    @property
    def deployment(self) -> Body:
        """What is on its disk, or on its way there. Ironic forgets this in the very step that undeploys."""
        if previous := self._before_rebuild:
            return dict(previous["onDisk"])
        begun = self.state not in ("available", "deploy failed")
        return dict((self["instance_info"] or {}).get(MARK) or {}) if begun else {}

    @property
    def _before_rebuild(self) -> Body:
        """What still holds if a run described the next image, and was killed before it asked for the rebuild.

        Describing an image removes the config drive, and Ironic stores the new one when it accepts the request.
        """
        info = self["instance_info"] or {}
        return info.get(PREVIOUS_MARK, {}) if self.state in RUNNING and "configdrive" not in info else {}

    @property
    def history(self) -> Body:
        """As much of the record of its disks as it shows. Release 0.1.0 wrote none, but described the image."""
        info, record = self["instance_info"] or {}, dict(self.mark.get("history", {}))
        if MARK in info and "image_source" in info:
            record.setdefault("rootDevice", hints_from_ironic(info.get("root_device") or self.owners_hints))
        if previous := self._before_rebuild:
            record["rootDevice"] = previous["rootDevice"]
        return record | ({"heldKeys": True} if info.get(MARK, {}).get("role") else {})

    @property
    def owners_hints(self) -> Body:
        """Ironic goes by these when a deployment gives none."""
        return (self["properties"] or {}).get("root_device") or {}

    @property
    def was_started_by_us(self) -> bool:
        """If it is on, that is this cluster's doing. Some Ironics leave the ramdisk running after a wipe."""
        return bool(self.mark.get("started") or self.is_deployed or self.on_disk or self.owes_wipe)

    @property
    def on_disk(self) -> Body:
        return self.deployment if self.state in RUNNING | _BEFORE_ADOPTION else {}

    @property
    def is_at_rest(self) -> bool:
        return self.state in _AT_REST or self.state.endswith(" failed")

    @property
    def is_busy(self) -> bool:
        return bool(self["reservation"] or self["target_power_state"]) or not self.is_at_rest

    @property
    def is_held_by_operator(self) -> bool:
        """Ironic's own maintenance comes with a fault."""
        return self["maintenance"] and not self["fault"] and self["maintenance_reason"] != OUR_MAINTENANCE

    @property
    def owes_wipe(self) -> bool:
        return self.state != "available" and (self.state == "clean failed" or bool(self.mark.get("wipeOwed")))

    @property
    def inspects_through_bmc(self) -> bool:
        """Any other inspection restarts the host."""
        return "redfish" in (self["inspect_interface"] or "")

    def has_bmc(self, address: BmcAddress) -> bool:
        return any(address.is_same_bmc(own) for own in BmcAddress.of_node(self["driver_info"] or {}))


def read_node(ironic: Ironic, node_id: str) -> Node | None:
    found = ironic.find(f"/nodes/{node_id}?fields={FIELDS}")
    return Node(found) if found else None


def read_holder(ironic: Ironic, mac: str) -> Node | None:
    """The node that has a port with this address."""
    ports = ironic.call("GET", f"/ports?address={mac}&fields=node_uuid")["ports"]
    return read_node(ironic, ports[0]["node_uuid"]) if ports else None


def read_inventory(ironic: Ironic, node_id: str) -> Body:
    return dict((ironic.find(f"/nodes/{node_id}/inventory") or {}).get("inventory") or {})


def read_disks(ironic: Ironic, node_id: str) -> list[Body]:
    """As the last inspection found them. Behind a RAID controller, Linux sees none of the BMC's serial numbers."""
    inventory = read_inventory(ironic, node_id)
    controllers = [
        one for storage in inventory.get("storage_controllers", ()) for one in storage["storage_controllers"]
    ]
    hidden = ("serial",) if any(controller.get("raid_types") for controller in controllers) else ()
    disks = inventory.get("disks") or ()
    return [{key: value for key, value in disk.items() if value is not None and key not in hidden} for disk in disks]


def set_to(path: str, value: object) -> Body:
    return {"op": "add", "path": path, "value": value}


def mark_with(key: str, value: object) -> Body:
    return set_to(f"/extra/{MARK}/{key}", value)

"""The sandbox's bare metal: what its hosts went through, and what others do in its Ironic."""

import requests

from clusterwright_sandbox.metal import rack
from tests.support.account import Observed
from tests.support.project import wait_until
from tests.support.specs import merged, metal_spec

DEPLOYED = ["boot ramdisk", "erase", "power off", "boot ramdisk", "write", "power off", "boot disk"]
REMOVED = ["power off", "boot ramdisk", "erase", "power off"]
ERASED = [*REMOVED, "boot ramdisk", "full erase", "power off"]  # a control plane that has left
REBUILT = ["power off", "boot ramdisk", "write", "power off", "boot disk"]


class Site(Observed):
    def spec(self, control_planes=(1,), workers=(), spares=(), **overrides):
        return metal_spec(control_planes, workers, spares, self.metal_url, **overrides)

    def host(self, number):
        return self.hosts()[rack.name_of(number)]

    def events(self, number):
        return self.host(number)["events"]

    def holdings(self, number):
        """Returns what each disk holds, in the BMC's order. An image is given by its file's name."""
        return [disk["holds"] and disk["holds"].rpartition("/")[2] for disk in self.host(number)["disks"]]

    def readable(self, number):
        return {text for disk in self.host(number)["disks"] for text in disk["readable"]}

    def press_power(self, number, reset="On"):
        """Changes the power at the BMC, so that Ironic does not know of it."""
        url = f"{self.metal_url}/redfish/v1/Systems/{rack.system_of(number)}/Actions/ComputerSystem.Reset"
        requests.post(
            url, json={"ResetType": reset}, auth=(rack.BMC_USER, rack.BMC_PASSWORD), timeout=60
        ).raise_for_status()

    def count(self, operation, since=0):
        return sum(call["operation"] == operation for call in self.calls()[since:])

    def ask(self, method, path, body=None):
        reply = requests.request(
            method,
            f"{self.metal_url}/v1/{path}",
            json=body,
            auth=(rack.IRONIC_USER, rack.IRONIC_PASSWORD),
            headers={"X-OpenStack-Ironic-API-Version": "1.81"},
            timeout=300,
        )
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def node(self, number):
        (port,) = self.ask("GET", f"ports/detail?address={rack.mac_of(number)}")["ports"]
        return self.ask("GET", f"nodes/{port['node_uuid']}")

    def patch(self, number, **fields):
        changes = [{"op": "add", "path": f"/{key}", "value": value} for key, value in fields.items()]
        self.ask("PATCH", f"nodes/{self.node(number)['uuid']}", changes)

    def move(self, number, target, **more):
        kind = "power" if target.startswith("power") else "provision"
        self.ask("PUT", f"nodes/{self.node(number)['uuid']}/states/{kind}", {"target": target, **more})
        busy = ("reservation", "target_provision_state", "target_power_state")
        wait_until(lambda: not any(map(self.node(number).get, busy)))

    def enrol(self, number, *targets, name=None, **fields):
        """Enrols a host as another user of Ironic would, and takes it through each of the provision targets."""
        login = {"redfish_username": rack.BMC_USER, "redfish_password": rack.BMC_PASSWORD}
        bmc = {"redfish_address": self.metal_url, "redfish_system_id": f"/redfish/v1/Systems/{rack.system_of(number)}"}
        node = {"name": name or f"theirs-{number}", "driver": "redfish", "driver_info": login | bmc, **fields}
        self.ask(
            "POST", "ports", {"address": rack.mac_of(number), "node_uuid": self.ask("POST", "nodes", node)["uuid"]}
        )
        for target in targets:
            self.move(number, target)

    def run_foreign_image(self, number, **fields):
        self.enrol(number, "manage", "provide", **fields)
        self.deploy_foreign_image(number)

    def deploy_foreign_image(self, number):
        image = rack.image_of(self.metal_url, "node-foreign.raw")
        wanted = {"image_source": image["url"], "image_os_hash_algo": "sha256", "image_disk_format": "raw"}
        self.patch(number, instance_info=wanted | {"image_os_hash_value": image["checksum"].partition(":")[2]})
        self.move(number, "active")


def with_image(site, name, workers=(2,), **overrides):
    pools = {"general": {"machine": {"image": rack.image_of(site.metal_url, name)}}}
    return merged(site.spec([1], workers, pools=pools), overrides)


def set_password(project, password):
    project.run("pulumi", "config", "set", "--secret", "bmcPassword", typed=password)

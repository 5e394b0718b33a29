"""Stands in for Ironic's deploy ramdisk: it speaks the agent's protocol, and records what it wrote and erased."""

import base64
import gzip
import hashlib
import io
import json
import re
import threading
import urllib.request
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pycdlib.pycdlib import PyCdlib
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.faults import Faults, Mode
from clusterwright_sandbox.metal import rack
from clusterwright_sandbox.metal.disks import pick_root
from clusterwright_sandbox.metal.hardware import Host
from clusterwright_sandbox.metal.ironic import Ironic

PATH = "/ramdisk/"
OPERATIONS = ERASE, ERASE_FULLY, WRITE = "EraseDisks", "EraseDisksFully", "WriteImage"
_HEARTBEATS_A_SECOND = 4  # for all hosts together, because Ironic's API is a single Python process
_PERMITTED_FORMATS = ("raw", "gpt", "qcow2", "iso")  # the default of Ironic's [conductor] permitted_image_formats
_STEPS = {
    "clean": [
        {"step": "erase_devices", "priority": 10, "interface": "deploy", "abortable": True},
        {"step": "erase_devices_metadata", "priority": 99, "interface": "deploy", "abortable": True},
    ],
    "deploy": [{"step": "write_image", "priority": 0, "interface": "deploy"}],
}

Body = dict[str, Any]


class _StepFailed(Exception):
    pass


class Ramdisks:
    def __init__(self, ironic: Ironic, faults: Faults) -> None:
        self._ironic, self._faults = ironic, faults
        self._running: dict[str, tuple[Host, list[Body]]] = {}  # each boot's host, and the commands that it was given
        self.has_dhcp = True

    def run(self, host: Host, power_lost: threading.Event) -> None:
        if not (self.has_dhcp or _has_static_address(host)):
            host.events.append("ramdisk has no address")
            return
        self._running[boot := uuid.uuid4().hex] = (host, [])
        # Ironic builds the agent token into a virtual CD. Without a CD, it returns the token to the first lookup.
        built_in = re.search(rb"ipa-agent-token=([\w-]+)", host.medium)
        node, token = "", built_in[1].decode() if built_in else ""
        while not power_lost.wait(max(0.7, len(self._running) / _HEARTBEATS_A_SECOND)):
            with suppress(OSError):
                if not node and (found := self._ironic.ask("GET", f"/v1/lookup?addresses={host.mac}")):
                    node, token = found["node"]["uuid"], token or found["config"]["agent_token"]
                if node:
                    beat = {"callback_url": self._ironic.url + PATH + boot, "agent_token": token}
                    self._ironic.ask("POST", f"/v1/heartbeat/{node}", beat | {"agent_version": "11.0.0"})
        del self._running[boot]

    def answer(self, request: Request) -> Response:
        if not (running := self._running.get(request.path.removeprefix(PATH).partition("/")[0])):
            return _json({"faultstring": "This host is off."}, 503)
        host, commands = running
        if request.method == "GET":
            return _json({"commands": commands})
        body = json.loads(request.get_data())
        name = body["name"].rpartition(".")[2]
        command = {"id": uuid.uuid4().hex, "command_name": name, "command_status": "SUCCEEDED", "command_result": {}}
        if found := re.fullmatch("get_(clean|deploy)_steps", name):
            steps = {"sandbox": _STEPS[found[1]]}
            command["command_result"] = {f"{found[1]}_steps": steps, "hardware_manager_version": {"sandbox": "1"}}
        elif found := re.fullmatch("execute_(clean|deploy)_step", name):
            command |= {"command_status": "RUNNING", "command_result": {f"{found[1]}_step": body["params"]["step"]}}
            threading.Thread(target=self._execute, args=(host, command, body["params"]), daemon=True).start()
        elif name == "power_off":
            host.power_off()
        commands.append(command)
        return _json(command)

    def _execute(self, host: Host, command: Body, parameters: Body) -> None:
        event, step, operations = _WORK[parameters["step"]["step"]]
        faults = {mode: fault for operation in operations for mode, fault in self._faults.fire(operation).items()}
        try:
            if Mode.END_IN_ERROR in faults:
                raise _StepFailed(f"Input/output error on {rack.DISKS[0]} (sandbox fault)")
            step(host, parameters)
        except _StepFailed as failure:
            host.events.append(f"{event} failed")
            command |= {"command_status": "FAILED", "command_error": {"details": str(failure)}}
            return
        host.events.append(event)
        if hold := faults.get(Mode.HOLD):
            hold.released.wait(hold.seconds)
        command["command_status"] = "SUCCEEDED"


def _has_static_address(host: Host) -> bool:
    """Returns whether the virtual CD that the host has booted holds network data with an address for it."""
    if host.boot_device != "Cd" or not (start := re.search(rb'\{\s*"(links|networks|services)":', host.medium)):
        return False
    data, _ = json.JSONDecoder().raw_decode(host.medium[start.start() :].decode(errors="replace"))
    is_for_host = any(link.get("ethernet_mac_address") == host.mac for link in data["links"])
    return is_for_host and any("ip_address" in network for network in data["networks"])


def _erase(host: Host, parameters: Body) -> None:
    for disk in host.disks:
        disk.erase_metadata()


def _erase_fully(host: Host, parameters: Body) -> None:
    for disk in host.disks:
        disk.erase_fully()


def _write(host: Host, parameters: Body) -> None:
    arguments = parameters["step"]["args"]
    image = arguments["image_info"]
    url = image["urls"][0]
    if not url.startswith("http://127.0.0.1:"):
        raise _StepFailed(f"Cannot download {url}: the sandbox reaches only itself")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
        found = hashlib.new(image["os_hash_algo"], reply.read()).hexdigest()
    if found != image["os_hash_value"]:
        raise _StepFailed(f"The image {url} has the checksum {found}, not {image['os_hash_value']}")
    if image.get("disk_format", "raw") not in _PERMITTED_FORMATS:
        raise _StepFailed("The requested image is not valid for use")
    drive = _read_config_drive(arguments["configdrive"])
    node = parameters["node"]
    hints = node["instance_info"].get("root_device") or node["properties"].get("root_device")
    if (root := pick_root(host.disks, hints or {})) is None:
        raise _StepFailed(f"No suitable device was found for deployment using these hints {hints}")
    written = {
        "image": url,
        "rootDevice": hints,
        "userData": drive.get("user_data"),
        "metaData": json.loads(drive.get("meta_data.json", "null")),
        "networkData": json.loads(drive.get("network_data.json", "null")),
    }
    host.write(root, written)


# For each step: the event that it records, the function that runs it, and the operations whose faults apply to it.
_WORK: dict[str, tuple[str, Callable[[Host, Body], None], tuple[str, ...]]] = {
    "erase_devices_metadata": ("erase", _erase, (ERASE,)),
    "erase_devices": ("full erase", _erase_fully, (ERASE, ERASE_FULLY)),
    "write_image": ("write", _write, (WRITE,)),
}


def _read_config_drive(packed: str | None) -> dict[str, str]:
    if not packed:
        return {}
    iso, files, folder = PyCdlib(), {}, "/openstack/latest"
    iso.open_fp(io.BytesIO(gzip.decompress(base64.b64decode(packed))))
    for name in next(iso.walk(joliet_path=folder))[2]:
        iso.get_file_from_iso_fp(content := io.BytesIO(), joliet_path=f"{folder}/{name}")
        files[name] = content.getvalue().decode()
    return files


def _json(body: Body, status: int = 200) -> Response:
    return Response(json.dumps(body), status, content_type="application/json")

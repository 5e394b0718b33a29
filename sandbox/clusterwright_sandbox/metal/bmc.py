"""The hosts' BMCs, served by the sushy Redfish emulator. Each has its own password and can be made unreachable."""

import json
import logging
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from sushy_tools.emulator import main, memoize
from sushy_tools.emulator.resources.systems.fakedriver import FakeDriver
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.metal import rack
from clusterwright_sandbox.metal.hardware import Host

_GIB = 1024**3


class _InMemory(dict[Any, Any]):
    def make_permanent(self, folder: str, name: str) -> None:
        """Does nothing. The emulator's state ends with the sandbox, so writing it to SQLite would only cost time."""


class _Systems(FakeDriver):  # type: ignore[misc]
    """Adds what inspection needs to the stock fake, and drops its random power delay."""

    def __init__(self, hosts: Mapping[str, Host]) -> None:
        super().__init__()
        self._hosts = hosts

    def _host(self, identity: str) -> Host:
        return self._hosts[self.uuid(identity)]

    def get_power_state(self, identity: str) -> str:
        return "On" if self._host(identity).is_on else "Off"

    def set_power_state(self, identity: str, state: str) -> None:
        if "On" not in state:
            self._host(identity).power_off()
        if "On" in state or "Restart" in state:
            self._host(identity).power_on()

    def set_boot_device(self, identity: str, boot_source: str) -> None:
        super().set_boot_device(identity, boot_source)
        self._host(identity).boot_device = boot_source

    def set_boot_image(self, identity: str, device: str, boot_image: str | None = None, **options: Any) -> None:
        super().set_boot_image(identity, device, boot_image, **options)
        self._host(identity).medium = Path(boot_image).read_bytes() if boot_image else b""

    def get_total_memory(self, identity: str) -> int:
        return 64

    def get_total_cpus(self, identity: str) -> int:
        return 8

    def get_processors(self, identity: str) -> list[dict[str, Any]]:
        return [{"id": "cpu-0", "socket": "0", "vendor": "sandbox", "model": "sandbox", "cores": 4, "threads": 8}]


class Bmcs:
    def __init__(self, hosts: Iterable[Host]) -> None:
        self._hosts = {rack.system_of(host.number): host for host in hosts}
        size = rack.DISK_GIB * _GIB
        drives = [{"Id": disk, "Name": disk, "CapacityBytes": size, "Protocol": "SATA"} for disk in rack.DISKS]
        controller = {"Id": "1", "Name": "storage", "Drives": rack.DISKS}
        memoize.PersistentDict = _InMemory
        main.app.config.update(
            SUSHY_EMULATOR_FAKE_SYSTEMS=[
                {"uuid": system, "name": host.name, "nics": [{"mac": mac} for mac in rack.macs_of(host.number)]}
                for system, host in self._hosts.items()
            ],
            SUSHY_EMULATOR_STORAGE={system: [controller] for system in self._hosts},
            SUSHY_EMULATOR_DRIVES={(system, "1"): drives for system in self._hosts},
            SUSHY_EMULATOR_VOLUMES={(system, "1"): [] for system in self._hosts},
        )
        main.app.logger.setLevel(logging.ERROR)
        main.Application.systems = _Systems.initialize(main.app.config, main.app.logger)(self._hosts)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        host = next((self._hosts[part] for part in request.path.split("/") if part in self._hosts), None)
        if host and not host.bmc_answers:
            environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            return Response()(environ, start_response)
        login = request.authorization
        if host and not (login and (login.username, login.password) == (rack.BMC_USER, host.password)):
            host.events.append("login refused")
            refusal = '{"error": {"code": "Base.1.0.GeneralError", "message": "Incorrect username or password"}}'
            return Response(refusal, 401, content_type="application/json")(environ, start_response)
        if host and (drive := request.path.partition("/Drives/")[2]) in rack.DISKS:
            # The emulator gives every drive the same serial number, so replace it with this disk's own.
            stock = Response.from_app(main.app, environ, buffered=True).get_json()
            own = stock | {"SerialNumber": host.disks[rack.DISKS.index(drive)].serial}
            return Response(json.dumps(own), content_type="application/json")(environ, start_response)
        return main.app(environ, start_response)  # type: ignore[no-any-return]

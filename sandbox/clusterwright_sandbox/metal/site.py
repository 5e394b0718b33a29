"""Serves the whole bare-metal site at one address: Ironic's API, BMCs, ramdisks, downloads and fault control."""

import json
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.control import CONTROL_PATH
from clusterwright_sandbox.metal import rack, ramdisk
from clusterwright_sandbox.metal.bmc import Bmcs
from clusterwright_sandbox.metal.hardware import Host
from clusterwright_sandbox.metal.ironic import Ironic
from clusterwright_sandbox.metal.site_faults import SiteFaults
from clusterwright_sandbox.serving import answer_control
from clusterwright_sandbox.wanted import Wanted

_FILES = "/files/"
_ROWS = {
    "node": "select coalesce(name, uuid) from nodes",
    "claimed-node": "select coalesce(name, uuid) from nodes where instance_uuid is not null",
    "port": "select address from ports",
}
_MACS_OF_NODE = "select address from ports join nodes on nodes.id = ports.node_id where nodes.uuid = ?"


class Site:
    def __init__(self, folder: Path) -> None:
        self._ironic = Ironic(folder)
        self._faults = SiteFaults(self._ironic)
        self._front, self._ramdisks = self._faults.front, self._faults.ramdisks
        self._hosts = [Host(number, self._ramdisks.run) for number in range(1, rack.HOSTS + 1)]
        self._faults.bmcs = {"Bmc": self._hosts} | {f"Bmc/{host.name}": [host] for host in self._hosts}
        self._faults.disks = {"Disks": self._hosts} | {f"Disks/{host.name}": [host] for host in self._hosts}
        self._bmcs = Bmcs(self._hosts)

    def open_at(self, url: str) -> None:
        self._ironic.prepare(url)
        tempfile.tempdir = str(self._ironic.folder / "tmp")  # the Redfish emulator downloads each virtual CD here

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._part_for(Request(environ))(environ, start_response)

    def _part_for(self, request: Request) -> WSGIApplication:
        path = request.path
        if path == f"{CONTROL_PATH}hosts":
            return Response(json.dumps({host.name: host.record() for host in self._hosts}))
        if path.startswith(CONTROL_PATH):
            return answer_control(request, self._faults, self._front.calls, self._inventory, self._wanted, self._kill)
        if path.startswith("/redfish"):
            return self._bmcs
        if path.startswith(ramdisk.PATH):
            return self._ramdisks.answer(request)
        if path.startswith(rack.IMAGE_PATH):
            name = path.removeprefix(rack.IMAGE_PATH)
            found = name.startswith("node")
            return Response(rack.image_bytes(name), 200 if found else 404, content_type="application/octet-stream")
        if path.startswith(_FILES):
            try:
                return send_from_directory(self._ironic.folder / "http", path.removeprefix(_FILES), request.environ)
            except HTTPException as error:
                return error.get_response()
        return self._front.answer(request)

    def _wanted(self) -> Wanted:
        return Wanted([machine for host in self._hosts if (machine := host.running())])

    def _kill(self, node_id: str) -> bool:
        """Cuts the power of a node's host. Ironic is not told."""
        macs = self._select(_MACS_OF_NODE, node_id)
        hosts = [host for host in self._hosts if host.is_on and host.mac in macs]
        for host in hosts:
            host.power_off()
        return bool(hosts)

    def _inventory(self) -> dict[str, list[str]]:
        found = {
            "host-on": [host.name for host in self._hosts if host.is_on],
            "written-disk": [host.name for host in self._hosts if host.disk],
            **{kind: self._select(query) for kind, query in _ROWS.items()},
        }
        return {kind: ids for kind, ids in found.items() if ids}

    def _select(self, query: str, *parameters: str) -> list[str]:
        database = self._ironic.folder / "database" / "ironic.sqlite"
        if not database.exists():
            return []
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            tables = {row[0] for row in connection.execute("select name from sqlite_master")}
            if not {"nodes", "ports"} <= tables:  # Ironic may be starting
                return []
            return sorted(row[0] for row in connection.execute(query, parameters))

"""Manages the Ironic process: writes its files, starts and stops it, and sends requests to its socket."""

import base64
import http.client
import json
import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import bcrypt

from clusterwright_sandbox import SandboxError
from clusterwright_sandbox.metal import rack

_START_SECONDS = 180
_LOGIN = base64.b64encode(f"{rack.IRONIC_USER}:{rack.IRONIC_PASSWORD}".encode()).decode()
_HEADERS = {"Authorization": f"Basic {_LOGIN}", "Content-Type": "application/json"}


class Ironic:
    """Ironic is started by the first call to it, because many sandboxes never need it."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.url, self.is_down = folder, "", False
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def prepare(self, url: str) -> None:
        """Writes Ironic's configuration and files. `url` is the address at which clients and hosts reach Ironic."""
        self.url, folder = url, self.folder
        # http/redfish is created here because two of Ironic's threads would otherwise race to create it.
        for name in ("bin", "http/redfish", "tftp", "tmp"):
            (folder / name).mkdir(parents=True)
        settings = Template(files(__package__).joinpath("ironic.conf").read_text("utf-8"))
        (folder / "ironic.conf").write_text(settings.substitute(folder=folder, url=url))
        (folder / "overrides.conf").touch()
        self.set_password(rack.IRONIC_PASSWORD)
        (folder / "http" / "boot").write_bytes(bytes(2048))  # the kernel, ramdisk and boot loader, which never run
        iso_tool = shlex.join([sys.executable, "-m", f"{__package__}.iso_tool"])
        for name in ("genisoimage", "mkisofs"):
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {iso_tool} "$@"\n')
            (folder / "bin" / name).chmod(0o755)

    def set_password(self, password: str) -> None:
        """Ironic reads its users' file at each request, so this takes effect at once."""
        hashed = bcrypt.hashpw(password.encode(), bcrypt.gensalt(4)).decode()
        (new := self.folder / "users.new").write_text(f"{rack.IRONIC_USER}:{hashed}\n")
        new.replace(self.folder / "users")

    def override_settings(self, settings: str) -> None:
        """`settings` has the form of ironic.conf. If they differ from the last ones, Ironic restarts."""
        if (file := self.folder / "overrides.conf").read_text() != settings:
            file.write_text(settings)
            self.stop()

    def stop(self, *, lose_database: bool = False) -> None:
        with self._lock:
            if self._process:
                with self._process as process:
                    process.kill()
            self._process = None
            if lose_database:
                shutil.rmtree(self.folder / "database", ignore_errors=True)

    def _start(self) -> None:
        with self._lock:
            if self.is_down:
                raise ConnectionRefusedError("Ironic is down")
            if self._process:
                return
            (self.folder / "database").mkdir(exist_ok=True)
            module, log = f"{__package__}.ironic_main", self.folder / "ironic.log"
            settings = [f"--config-file={self.folder / name}" for name in ("ironic.conf", "overrides.conf")]
            with log.open("ab") as output:
                process = subprocess.Popen(
                    [sys.executable, "-m", module, *settings],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=output,
                    env=os.environ | {"PATH": os.pathsep.join([str(self.folder / "bin"), os.environ.get("PATH", "")])},
                )
            assert process.stdout
            if not (select.select([process.stdout], [], [], _START_SECONDS)[0] and process.stdout.readline()):
                process.kill()
                raise SandboxError(f"Ironic did not start:\n{log.read_text()[-2000:]}")
            self._process = process

    def send(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> http.client.HTTPResponse:
        """Sends a request to Ironic, starting it if needed. Raises OSError while Ironic is down."""
        self._start()
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(self.folder / "api"))
        connection.request(method, path, body, {**headers, "Connection": "close"})
        return connection.getresponse()

    def ask(self, method: str, path: str, body: object = None) -> Any:
        """Returns the parsed reply, or None if the call failed or the reply has no body."""
        headers = _HEADERS | {"X-OpenStack-Ironic-API-Version": "1.81"}
        with self.send(method, path, headers, json.dumps(body).encode() if body else b"") as reply:
            return json.loads(reply.read() or "null") if reply.status < 300 else None

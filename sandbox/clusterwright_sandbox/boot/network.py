"""The sandbox's isolated network: a bridge, its router, and a hosts file that names the load balancers."""

import ctypes
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clusterwright_sandbox import SandboxError
from clusterwright_sandbox.boot import GATEWAY
from clusterwright_sandbox.boot.image import command_in
from clusterwright_sandbox.boot.s3_endpoints import host_names

BRIDGE = "machines"
_NAMESPACES = {"net": 0x40000000, "mnt": 0x00020000}


class Network:
    def __init__(self, image: Path, folder: Path) -> None:
        self._image, self.hosts_file = image, folder / "hosts"
        self._ruleset = ""

    def ip(self, *commands: str, inside: int | None = None) -> None:
        """Runs `ip` commands, using the image's binary because the host may have none.

        If `inside` is the id of a machine's process, they run in that machine's network namespace.
        """
        enter = ["nsenter", f"--net=/proc/{inside}/ns/net"] if inside else []
        command = [*enter, *command_in(self._image, "bin/ip"), "-batch", "-"]
        subprocess.run(command, input="\n".join(commands), text=True, check=True, timeout=60)

    def plug_in(self, process: int, address: str) -> None:
        """Connects a machine to the bridge.

        Its port is isolated, so that it reaches other machines only through the router, where the firewall is.
        """
        link = f"machine{process}"
        self.ip(
            f"link add {link} master {BRIDGE} up type veth peer name eth0 netns {process}",
            f"link set {link} type bridge_slave isolated on",
            f"route replace {address}/32 dev {BRIDGE} src {GATEWAY}",
            f"neighbour flush to {address}",
        )
        self.ip(
            "link set lo up",
            "link set eth0 up",
            f"address add {address}/32 dev eth0",
            f"route add default via {GATEWAY} dev eth0 onlink",
            inside=process,
        )

    def filter(self, ruleset: str) -> None:
        if ruleset != self._ruleset:
            command = [*command_in(self._image, "sbin/nft"), "--file", "-"]
            subprocess.run(command, input=ruleset, text=True, check=True, timeout=60)
            self._ruleset = ruleset

    def publish(self, addresses: Mapping[str, str]) -> None:
        """Writes the hosts file. It is bind-mounted into each machine, so it is rewritten in place, and only grows."""
        lines = ["127.0.0.1 localhost", *(f"{GATEWAY} {name}" for name in host_names())]
        lines += [f"{address} {name}" for name, address in addresses.items()]
        with self.hosts_file.open("r+") as file:
            file.write("".join(f"{line}\n" for line in lines))

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Moves this thread, and so each process that it starts, into new network and mount namespaces."""
        libc, here = ctypes.CDLL(None, use_errno=True), Path.cwd()
        with ExitStack() as stack:
            origins = [stack.enter_context(Path("/proc/thread-self/ns", kind).open("rb")) for kind in _NAMESPACES]
            if libc.unshare(sum(_NAMESPACES.values())):
                reason = os.strerror(ctypes.get_errno())
                raise SandboxError(f"--boot cannot make namespaces ({reason}). A container needs --privileged.")
            try:
                self._set_up()
                yield
            finally:
                for origin in origins:
                    libc.setns(origin.fileno(), 0)
                os.chdir(here)

    def _set_up(self) -> None:
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        self.hosts_file.touch()
        self.publish({})
        subprocess.run(["mount", "--bind", str(self.hosts_file), "/etc/hosts"], check=True)
        # Fix the bridge's MAC address. Otherwise it could change each time that a machine is plugged in.
        bridge = f"link add {BRIDGE} address 02:00:00:00:00:01 up type bridge"
        self.ip("link set lo up", bridge, f"address add {GATEWAY}/32 dev {BRIDGE}")
        for setting, value in {
            "ip_forward": 1,
            "conf/all/rp_filter": 1,  # A cloud drops what a machine sends from an address that is not its own.
            "conf/all/send_redirects": 0,
            f"conf/{BRIDGE}/send_redirects": 0,
        }.items():
            Path("/proc/sys/net/ipv4", setting).write_text(str(value))

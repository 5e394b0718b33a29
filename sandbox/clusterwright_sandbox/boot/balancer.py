"""A TCP load balancer. It checks its targets as the cloud would, and forwards only what the security groups allow."""

import asyncio
import itertools
import ssl
from collections.abc import Callable
from contextlib import suppress

from clusterwright_sandbox.wanted import Balancer, Health, HealthCheck, Target

_CONNECT_SECONDS = 5
_BLOCKED_SECONDS = 130  # as long as Linux goes on trying to connect
# Like a cloud's health check, this one does not verify the target's certificate.
_UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_UNVERIFIED.check_hostname, _UNVERIFIED.verify_mode = False, ssl.CERT_NONE


class Forwarder:
    """Serves one listener. `client_at` gives the name that a target's `clients` have for an address."""

    def __init__(self, address: str, balancer: Balancer, client_at: Callable[[str], str]) -> None:
        self.health: Health = {}
        self._address, self._balancer, self._client_at = address, balancer, client_at
        self._turns = itertools.count()
        self._connections: dict[asyncio.StreamWriter, str] = {}  # the id of each client's target
        self._watches: dict[str, asyncio.Task[None]] = {}
        self._serving = asyncio.create_task(self._serve())

    def update(self, balancer: Balancer) -> None:
        self._balancer = balancer
        checked = {target.id for target in balancer.targets if not target.is_draining}
        for key in self._watches.keys() - checked:
            self._watches.pop(key).cancel()
            self.health.pop(key, None)
        for key in checked - self._watches.keys():
            self._watches[key] = asyncio.create_task(self._watch(key))
        self._reset(set(self._connections.values()) - {target.id for target in balancer.targets})

    def stop(self) -> None:
        self.update(Balancer(self._balancer.host, self._balancer.port))
        self._serving.cancel()

    def _reset(self, targets: set[str]) -> None:
        for client in [client for client, key in self._connections.items() if key in targets]:
            client.transport.abort()

    async def _serve(self) -> None:
        async with await asyncio.start_server(self._forward, self._address, self._balancer.port) as server:
            await server.serve_forever()

    async def _watch(self, key: str) -> None:
        """A new target is healthy after one pass. From then on, it takes several results in a row to change that."""
        last, streak = None, 0
        while target := next((target for target in self._balancer.targets if target.id == key), None):
            check = self._balancer.check
            passed = await self._passes(target, check)
            last, streak = passed, streak + 1 if passed == last else 1
            if streak >= ((check.healthy_after if key in self.health else 1) if passed else check.unhealthy_after):
                if self.health.get(key) and not passed and self._balancer.resets_unhealthy:
                    self._reset({key})
                self.health[key] = passed
            await asyncio.sleep(check.interval)

    async def _passes(self, target: Target, check: HealthCheck) -> bool:
        if not target.is_checkable:
            return False
        tls = _UNVERIFIED if check.protocol in ("https", "ssl") else None
        try:
            async with asyncio.timeout(check.timeout):
                reader, writer = await self._connect(target.address, target.check_port, tls)
                try:
                    if not check.protocol.startswith("http"):
                        return True
                    writer.write(f"GET {check.path} HTTP/1.0\r\n\r\n".encode())
                    return check.statuses[0] <= int((await reader.readline())[9:12]) <= check.statuses[1]
                finally:
                    writer.transport.abort()
        except (OSError, ValueError):
            return False

    async def _forward(self, from_client: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            if targets := self._in_service():
                target = targets[next(self._turns) % len(targets)]
                self._connections[client] = target.id
                if target.clients is None or self._client_at(client.get_extra_info("peername")[0]) in target.clients:
                    connecting = self._connect(target.address, target.port)
                    from_server, server = await asyncio.wait_for(connecting, _CONNECT_SECONDS)
                    await asyncio.gather(_copy(from_client, server), _copy(from_server, client))
                else:  # A security group refuses nothing. It only stays silent.
                    async with asyncio.timeout(_BLOCKED_SECONDS):
                        await from_client.read()
        self._connections.pop(client, None)
        client.close()

    def _in_service(self) -> list[Target]:
        judged = [target for target in self._balancer.targets if target.id in self.health]
        return [target for target in judged if self.health[target.id]] or (judged if self._balancer.fails_open else [])

    async def _connect(
        self, address: str, port: int, tls: ssl.SSLContext | None = None
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """The firewall knows a balancer by its address, and leaves its traffic to be judged here."""
        return await asyncio.open_connection(address, port, ssl=tls, local_addr=(self._address, 0))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()
    sink.close()

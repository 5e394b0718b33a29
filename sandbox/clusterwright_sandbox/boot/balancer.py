"""A TCP load balancer that forwards only to registered targets, and only while they answer /readyz."""

import asyncio
import itertools
import ssl
from contextlib import suppress

Target = tuple[str, int]

_CHECK_SECONDS = 5
# Like a cloud's health check, this one does not verify the target's certificate.
_UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_UNVERIFIED.check_hostname, _UNVERIFIED.verify_mode = False, ssl.CERT_NONE


class Forwarder:
    def __init__(self) -> None:
        self.targets: list[Target] = []
        self._healthy: list[Target] = []
        self._turns = itertools.count()
        self._connections: dict[asyncio.StreamWriter, Target] = {}

    async def serve(self, address: str, port: int) -> None:
        async with await asyncio.start_server(self._forward, address, port):
            while True:
                targets = self.targets
                healthy = await asyncio.gather(*map(_is_ready, targets))
                self._healthy = list(itertools.compress(targets, healthy))
                for client in [client for client, target in self._connections.items() if target not in targets]:
                    client.transport.abort()
                await asyncio.sleep(1)

    async def _forward(self, from_client: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            if self._healthy:
                target = self._connections[client] = self._healthy[next(self._turns) % len(self._healthy)]
                from_server, server = await asyncio.wait_for(asyncio.open_connection(*target), _CHECK_SECONDS)
                await asyncio.gather(_copy(from_client, server), _copy(from_server, client))
        self._connections.pop(client, None)
        client.close()


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await source.read(65536):
            sink.write(data)
            await sink.drain()
    sink.close()


async def _is_ready(target: Target) -> bool:
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            reader, writer = await asyncio.open_connection(*target, ssl=_UNVERIFIED)
            try:
                writer.write(b"GET /readyz HTTP/1.0\r\n\r\n")
                return b" 200 " in await reader.readline()
            finally:
                writer.transport.abort()
    except OSError:
        return False

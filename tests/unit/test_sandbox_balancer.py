"""The sandbox's load balancer, in front of servers on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from clusterwright_sandbox.boot.balancer import Forwarder
from clusterwright_sandbox.wanted import OUTSIDE, Balancer, HealthCheck, Target

HERE = "127.0.0.1"
CHECK = HealthCheck("http", interval=0.01, timeout=30, healthy_after=2, unhealthy_after=2)


class Server:
    """It answers a health check with `status`, and any other line with its name."""

    def __init__(self, name, status=200):
        self.name, self.status = name, status

    async def start(self):
        self.server = await asyncio.start_server(self._answer, HERE)
        port = self.server.sockets[0].getsockname()[1]
        return Target(self.name, HERE, port, port)

    async def _answer(self, reader, writer):
        while not (line := await reader.readline()).startswith(b"GET") and line:
            writer.write(f"{self.name}\n".encode())
        writer.write(f"HTTP/1.0 {self.status} Whatever\r\n".encode())
        writer.close()


@asynccontextmanager
async def balancing(*servers, **options):
    with socket.socket() as probe:
        probe.bind((HERE, 0))
        port = probe.getsockname()[1]
    balancer = Balancer(HERE, port, [await server.start() for server in servers], CHECK, **options)
    (forwarder := Forwarder(HERE, balancer, lambda _: OUTSIDE)).update(balancer)
    async with asyncio.timeout(120):
        await until(forwarder, {server.name: server.status == 200 for server in servers})
        yield forwarder, balancer
    forwarder.stop()


async def until(forwarder, health):
    while forwarder.health != health:
        await asyncio.sleep(0.01)


async def connect(balancer):
    """Returns a function that asks who is at the other end, and gets an empty text once the connection has ended."""
    reader, writer = await asyncio.open_connection(HERE, balancer.port)

    async def ask():
        try:
            writer.write(b"who\n")
            return (await reader.readline()).decode().strip()
        except ConnectionError:
            return ""

    return ask


async def who(balancer):
    return {await (await connect(balancer))() for _ in range(4)}


@pytest.mark.parametrize("like_a_network_balancer", [False, True])
def test_traffic_follows_the_health_checks(like_a_network_balancer):
    async def scenario():
        a, b = Server("a"), Server("b", 503)
        options = dict.fromkeys(("fails_open", "resets_unhealthy"), like_a_network_balancer)
        async with balancing(a, b, **options) as (forwarder, balancer):
            held = await connect(balancer)
            assert (await who(balancer), await held()) == ({"a"}, "a")
            a.status = 500
            await until(forwarder, {"a": False, "b": False})
            assert (await who(balancer), await held()) == (({"a", "b"}, "") if like_a_network_balancer else ({""}, "a"))
            b.status = 200
            await until(forwarder, {"a": False, "b": True})
            assert await who(balancer) == {"b"}

    asyncio.run(scenario())


def test_a_draining_target_keeps_only_the_connections_that_it_has():
    async def scenario():
        async with balancing(Server("a"), Server("b")) as (forwarder, balancer):
            held = await connect(balancer)
            leaving, staying = balancer.targets if await held() == "a" else reversed(balancer.targets)
            forwarder.update(replace(balancer, targets=[replace(leaving, is_draining=True), staying]))
            assert (await who(balancer), await held()) == ({staying.id}, leaving.id)
            forwarder.update(replace(balancer, targets=[staying]))
            assert await held() == ""

    asyncio.run(scenario())


def test_what_the_groups_block_gets_no_answer():
    async def scenario():
        async with balancing(Server("a")) as (forwarder, balancer):
            (target,) = balancer.targets
            forwarder.update(replace(balancer, targets=[replace(target, clients=["10.0.0.1"])]))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(who(balancer), 0.5)
            forwarder.update(replace(balancer, targets=[replace(target, is_checkable=False)]))
            await until(forwarder, {"a": False})

    asyncio.run(scenario())

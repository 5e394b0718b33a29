"""The request object that the simulator's handlers receive, and the table that routes requests to them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from werkzeug.routing import Map, Rule

from clusterwright_sandbox.faults import Fault, Mode
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Body, Refusal, World

_F = TypeVar("_F", bound=Callable[..., Any])

PAGE = 3  # The page size is far below IBM's, so that tests catch a client that reads only the first page.
ROUTES = Map()


@dataclass(frozen=True)
class Operation:
    name: str
    service: str
    handler: Callable[..., Any]
    status: int
    modes: frozenset[Mode]  # the fault modes that it supports in addition to `EVERYWHERE`


OPERATIONS: dict[str, Operation] = {}


@dataclass(frozen=True)
class Call:
    world: World
    url: str
    account: str
    region: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: Body
    faults: Mapping[Mode, Fault]

    def switched(self, switch: Switch) -> bool:
        return switch in self.world.switches

    @property
    def delay(self) -> float:
        return self.faults[Mode.SLOW].seconds if Mode.SLOW in self.faults else 0

    @property
    def ends_in_error(self) -> bool:
        return Mode.END_IN_ERROR in self.faults

    def fields(self, required: str, optional: str = "", of: Body | None = None) -> Body:
        """Returns the request body, or `of`, after checking its keys against the two space-separated lists."""
        body = self.body if of is None else of
        if missing := [key for key in required.split() if body.get(key) is None]:
            raise Refusal(400, f"{missing[0]} in body is required", "missing_field")
        if unknown := sorted(body.keys() - {*required.split(), *optional.split()}):
            raise Refusal(400, f"{unknown[0]} in body is not a known property", "bad_field")
        return body

    def page(self, key: str, items: Sequence[Body]) -> Body:
        """Returns one page of `items`. The token is the last id seen so that, like IBM's, it survives a deletion."""
        ordered = sorted(items, key=lambda item: str(item["id"]))
        rest = [item for item in ordered if item["id"] > self.query.get("start", "")]
        size = min(int(self.query.get("limit", 50)), PAGE)
        reply: Body = {key: rest[:size], "first": {"href": self.url}, "limit": size, "total_count": len(items)}
        if len(rest) > size:
            start = rest[size - 1]["id"]
            reply["next"] = {"href": f"{self.url}?limit={size}&start={start}", "start": start}
        return reply


def routes(service: str, prefix: str) -> Callable[..., Callable[[_F], _F]]:
    def route(line: str, status: int = 200, modes: Collection[Mode] = ()) -> Callable[[_F], _F]:
        """Registers a handler. The operation is named after the function, so `create_vpc` handles CreateVpc."""

        def register(handler: _F) -> _F:
            method, path = line.split(maxsplit=1)
            name = handler.__name__.title().replace("_", "")
            OPERATIONS[name] = Operation(name, service, handler, status, frozenset(modes))
            path = path.replace("~", "/pcloud/v1/cloud-instances/<workspace>")
            ROUTES.add(Rule(prefix + path, methods=[method], endpoint=name))
            return handler

        return register

    return route


def check_name(name: str, pattern: str, longest: int, field: str = "name") -> str:
    if len(name) > longest or not re.fullmatch(pattern, name):
        raise Refusal(400, f"{field} {name} must match {pattern}, with at most {longest} characters", "bad_field")
    return name

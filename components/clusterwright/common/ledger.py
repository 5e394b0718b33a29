"""The ledger declares a cluster's identity and its guards. Every cloud object is declared between two of the guards."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self, TypeVar

import pulumi

from clusterwright.common.history import own_outputs
from clusterwright.contract.login import ANNOUNCE_LOGIN, Announcement
from clusterwright.contract.ownership import (
    GUARD,
    IDENTITY,
    GuardValues,
    GuardWork,
    IdentityInputs,
    IdentityWork,
    QuotaSite,
    Scope,
)
from clusterwright.engine.lifetime import end_with_engine
from clusterwright.engine.login import Actor, acting_as
from clusterwright.engine.private import wait_until_exists
from clusterwright.engine.resources import PluginResource, before_program_ends, call_plugin, later
from clusterwright.engine.state import Recorded, can_be_read
from clusterwright.spec.cluster import Teardown

_T = TypeVar("_T")


@dataclass
class _Layer:
    resources: list[pulumi.Resource] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)  # by slot


class Ledger(ABC):
    """A context manager that declares `identity → guard → layer → guard → … → guard`.

    The guards exist from the start of the `with` block, so a component can put resources in any layer in any order.
    The guards learn what their layers hold when the block ends, and no cloud object is created before that.
    """

    def __init__(
        self,
        name: str,
        identity: IdentityInputs,
        layers: Sequence[str],
        *,
        tags: Mapping[str, str],
        teardown: Teardown,
        opts: pulumi.ResourceOptions,
        actor: Actor | None = None,
    ) -> None:
        """`actor` is whom the plugin acts as. Give it on a cloud that has login settings, even if they are empty."""
        self._actor, self._block = actor, ExitStack()
        end_with_engine()
        self._name, self._opts, self._tags, self._teardown = name, opts, dict(tags), teardown
        self._layers = {layer: _Layer() for layer in layers}
        self._slots: dict[str, bool] = {}
        self._preconditions: list[pulumi.Resource] = []
        self._late: list[Callable[[], Awaitable[None]]] = []
        self._closed: asyncio.Future[None] = asyncio.get_event_loop().create_future()
        vpc_region = identity.get("where", {}).get("vpcRegion", "")
        self._site = QuotaSite(cloud=identity["cloud"], region=identity["region"], vpcRegion=vpc_region)

        before = Recorded.read() if can_be_read() else None
        is_recorded = bool(before and before.cluster_id(name))
        work = _lost_identity(name, before) if before and not is_recorded else IdentityWork()
        if actor:
            recorded_id = before.cluster_id(name) if before else None
            call_plugin(ANNOUNCE_LOGIN, Announcement(**actor.login, clusterId=recorded_id or ""))
        with self.logged_in():
            self.identity = PluginResource(IDENTITY, name, identity, opts, work=work, never_replace=is_recorded)
        self.account: pulumi.Output[str] = self.identity.output(lambda out: out["account"])
        self.cluster_id: pulumi.Output[str] = self.identity.output(lambda out: out["clusterId"])
        self.scope: pulumi.Output[Scope] = self.identity.output(lambda out: out["scope"])
        # This blocks, so that wrong credentials are refused before anything else is tried with them.
        has_identity = wait_until_exists(self.identity)
        self.recorded = before or (Recorded.read() if has_identity else Recorded({}))
        # The ids of the machines that a change replaces. The state hides a replaced machine until it is deleted.
        self.leaving: list[str] = []
        self.guards: list[PluginResource[GuardValues]] = []
        # A kind stays on this list after it has left the spec, because a killed run may have left a stray of it.
        self.optional_kinds = [kind for guard in self.recorded_guards() for kind in guard.get("optionalKinds", ())]

    @abstractmethod
    def recorded_keys(self) -> Iterable[str]:
        """Returns the key of every cloud object in the state, in the form in which the plugin lists it."""

    def logged_in(self) -> AbstractContextManager[None]:
        """Makes the plugin act with this ledger's login. The ledger's own `with` block already does so."""
        return acting_as(self._actor)

    def _admit(self, resource: pulumi.Resource) -> None:  # noqa: B027
        """Raises if the resource was declared for another login than the ledger's."""

    def recorded_guards(self) -> list[GuardValues]:
        cluster_id = self.recorded.cluster_id(self._name)
        return [guard for _, guard in self.recorded.all(GUARD) if guard["scope"]["clusterId"] == cluster_id]

    def _declare_guards(self) -> None:
        recorded, layers = sorted({*self.recorded_keys(), *self.leaving}), list(self._layers)
        # The SDK does not send None, so the guards of a cluster that has no such kind stay as they are.
        optional: Any = self._when_closed(self.optional_kinds).apply(lambda kinds: sorted(set(kinds)) or None)
        for position, next_layer in enumerate([*layers, None]):
            previous = self._layers[layers[position - 1]] if position else _Layer(self._preconditions)
            inputs = GuardValues(
                scope=later(self.scope),
                position=position,
                members=later(self._when_closed(previous.keys)),
                tags=self._tags,
                timeoutSeconds=self._teardown.timeout,
                volumes=self._teardown.volumes,
                optionalKinds=later(optional),
            )
            work = GuardWork(recorded=recorded, slots={})
            if position == 0:
                work = GuardWork(recorded=recorded, slots=later(self._when_closed(self._slots)), site=self._site)
            previous.resources.append(self.guards[-1] if self.guards else self.identity)
            after = pulumi.ResourceOptions(depends_on=self._when_closed(previous.resources))
            name = f"{self._name}-before-{next_layer}" if next_layer else f"{self._name}-after-{layers[-1]}"
            self.guards.append(PluginResource(GUARD, name, inputs, self._opts.merge(after), work=work))

    def _when_closed(self, collection: _T) -> pulumi.Output[_T]:
        """Returns the collection as it will be when the `with` block has ended."""

        async def wait() -> _T:
            await self._closed
            return collection

        return pulumi.Output.from_input(wait())

    @property
    def _is_open(self) -> bool:
        return bool(self.guards) and not self._closed.done()

    def guard_before(self, layer: str) -> pulumi.Resource:
        if not self._is_open:
            raise pulumi.RunError(f"The ledger {self._name} is not open; declare its components in its `with` block.")
        return self.guards[list(self._layers).index(layer)]

    def require(self, check: pulumi.Resource) -> None:
        """Creates no cloud object until `check` has passed. It must not depend on any layer."""
        self._admit(check)
        self._preconditions.append(check)

    def before_closing(self, declare: Callable[[], Awaitable[None]]) -> None:
        """Keeps the ledger open until `declare` has run. It may wait for a look-up, but not for any layer."""
        self._late.append(declare)

    async def _close_late(self) -> None:
        try:
            for declare in self._late:
                await declare()
        except Exception as error:
            self._closed.set_exception(error)
        else:
            self._closed.set_result(None)

    def enter(
        self,
        layer: str,
        resource: pulumi.Resource,
        slot: str = "",
        key: pulumi.Output[str] | None = None,
        *,
        recorded: bool = False,
    ) -> None:
        """Adds a resource to a layer. Give no `key` if it is not a cloud object of its own, and only needs ordering."""
        self._admit(resource)
        self._layers[layer].resources.append(resource)
        if key is not None:
            self._layers[layer].keys[slot] = later(key)
            self._slots[slot] = recorded

    def __enter__(self) -> Self:
        self._block.enter_context(self.logged_in())
        self._declare_guards()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        # After an error the layers are incomplete, and a guard must never act on an incomplete list.
        if error is None and self._late:
            before_program_ends(self._close_late())
        elif error is None:
            self._closed.set_result(None)
        else:
            self._closed.set_exception(error)
        # This comes last, so that any task that was started above still has the ledger's login.
        self._block.close()


def _lost_identity(name: str, recorded: Recorded) -> IdentityWork:
    """Lets the plugin refuse a second identity for a cluster whose objects still exist."""
    scope = own_outputs(name, recorded).get("scope")
    return IdentityWork(earlierScope=scope) if isinstance(scope, dict) else IdentityWork()

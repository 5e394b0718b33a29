"""The identity and the guards that every cloud's components stand between."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import Any, Self

import pulumi

from clusterwright.engine.resources import CLUSTER_TYPE, PluginResource, type_token
from clusterwright.engine.state import Outputs, Recorded, can_be_read, exists
from clusterwright.spec.cluster import Teardown


@dataclass
class _Layer:
    resources: list[pulumi.Resource] = field(default_factory=list)
    keys: dict[str, pulumi.Output[str]] = field(default_factory=dict)  # by slot


class Ledger(ABC):
    """Declares `identity → guard → layer → guard → … → guard`, as a context manager.

    The guards exist from the start, so a component can put each resource in its layer in any order.
    They learn what their layers hold when the `with` block ends, and nothing is created before that.
    """

    def __init__(
        self,
        name: str,
        scope: Mapping[str, Any],
        layers: Sequence[str],
        *,
        tags: Mapping[str, str],
        teardown: Teardown,
        opts: pulumi.ResourceOptions,
    ) -> None:
        self._layers = {layer: _Layer() for layer in layers}
        self._slots: dict[str, bool] = {}
        self._preconditions: list[pulumi.Resource] = []
        self._closed: asyncio.Future[None] = asyncio.get_event_loop().create_future()
        before = Recorded.read() if can_be_read() else None
        inputs = {**scope, **_earlier_identity(name, before or Recorded({}))}
        self.identity = PluginResource("Identity", name, inputs, opts, outputs=["account", "clusterId", "scope"])
        self.account: pulumi.Output[str] = self.identity.output("account")
        self.cluster_id: pulumi.Output[str] = self.identity.output("clusterId")
        self.scope: pulumi.Output[Mapping[str, str]] = self.identity.output("scope")
        has_identity = exists(self.identity)  # waits, so that wrong credentials are refused before anything else
        self.recorded = before or (Recorded.read() if has_identity else Recorded({}))
        self.leaving: list[str] = []  # the machines that a change replaces, which state hides until they are deleted
        self.guards: list[PluginResource] = []
        self._name, self._opts = name, opts
        # Preview knows no scope for a new cluster, but can still look at the quotas there.
        vpc_region = scope.get("where", {}).get("vpcRegion", "")
        self._site = {"cloud": scope["cloud"], "region": scope["region"], "vpcRegion": vpc_region}
        self._guard_settings = {"tags": dict(tags), "timeoutSeconds": teardown.timeout, "volumes": teardown.volumes}

    @abstractmethod
    def recorded_keys(self) -> Iterable[str]:
        """The key of every cloud object in the recorded state, as the provider's lister would give it."""

    def recorded_guards(self) -> list[Outputs]:
        cluster_id = self.recorded.cluster_id(self._name)
        guards = [outputs for token, _, outputs in self.recorded if token == type_token("Guard")]
        return [outputs for outputs in guards if outputs["scope"]["clusterId"] == cluster_id]

    def _declare_guards(self) -> None:
        common = {
            **self._guard_settings,
            "scope": self.scope,
            "recorded": sorted({*self.recorded_keys(), *self.leaving}),
        }
        layers = list(self._layers)
        for position, layer in enumerate([*layers, None]):
            closed = self._layers[layers[position - 1]] if position else _Layer(self._preconditions)
            inputs = {
                **common,
                "position": position,
                "members": self._when_closed(closed.keys),
                "slots": self._when_closed(self._slots) if position == 0 else {},
                "site": self._site if position == 0 else None,
            }
            closed.resources.append(self.guards[-1] if self.guards else self.identity)
            after = pulumi.ResourceOptions(depends_on=self._when_closed(closed.resources))
            name = f"{self._name}-before-{layer}" if layer else f"{self._name}-after-{layers[-1]}"
            self.guards.append(PluginResource("Guard", name, inputs, self._opts.merge(after)))

    def _when_closed(self, value: Any) -> pulumi.Output[Any]:
        async def wait() -> Any:
            await self._closed
            return value

        return pulumi.Output.from_input(wait())

    def guard_before(self, layer: str) -> pulumi.Resource:
        if not self.guards or self._closed.done():
            raise pulumi.RunError(f"The ledger {self._name} is not open; declare its components in its `with` block.")
        return self.guards[list(self._layers).index(layer)]

    def require(self, check: pulumi.Resource) -> None:
        """Holds everything back until this resource, which must depend on no layer, has passed."""
        self._preconditions.append(check)

    def enter(
        self,
        layer: str,
        resource: pulumi.Resource,
        slot: str = "",
        key: pulumi.Output[str] | None = None,
        *,
        recorded: bool = False,
    ) -> None:
        """A resource without a key is no object of its own, and is only kept in order."""
        self._layers[layer].resources.append(resource)
        if key is not None:
            self._layers[layer].keys[slot] = key
            self._slots[slot] = recorded

    def __enter__(self) -> Self:
        self._declare_guards()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        # A guard must never act on half a list.
        if error is None:
            self._closed.set_result(None)
        else:
            self._closed.set_exception(error)


def _earlier_identity(name: str, recorded: Recorded) -> dict[str, Any]:
    """What the plugin needs to refuse a second identity for a cluster that still exists."""
    if recorded.cluster_id(name):
        return {"inState": True}
    scope = (recorded.get(CLUSTER_TYPE, name) or {}).get("scope")
    return {"earlierScope": scope} if isinstance(scope, Mapping) else {}

"""The resources of our provider plugin, as a program declares them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pulumi

PACKAGE = "clusterwright-provider"  # not `clusterwright`, whose default provider would be given the spec as config
CLUSTER_TYPE = "clusterwright:index:Cluster"

_T = TypeVar("_T")


class PluginResource(pulumi.CustomResource):
    """The plugin is unversioned and takes no config, so that no upgrade changes a resource's provider."""

    def __init__(
        self,
        kind: str,
        name: str,
        inputs: Mapping[str, Any],
        opts: pulumi.ResourceOptions,
        outputs: Sequence[str] = (),
    ) -> None:
        super().__init__(type_token(kind), name, {**dict.fromkeys(outputs), **inputs}, opts)

    def output(self, name: str) -> pulumi.Output[Any]:
        output: pulumi.Output[Any] = vars(self)[name]
        return if_made(self, output)


def type_token(kind: str) -> str:
    return f"{PACKAGE}:index:{kind}"


def call_plugin(function: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A failure is part of the reply, as the SDK would show it with a traceback."""
    reply: Any = pulumi.runtime.invoke(type_token(function), dict(arguments)).value
    if reply["error"]:
        raise pulumi.RunError(reply["error"])
    return dict(reply)


def if_made(resource: pulumi.CustomResource, output: pulumi.Output[_T]) -> pulumi.Output[_T]:
    """Unknown where `--target` skips the create. By itself only the id would be, and `output` would be None."""
    return output if pulumi.runtime.is_dry_run() else resource.id.apply(lambda _: output)


def detached(output: pulumi.Output[_T]) -> pulumi.Output[_T]:
    """The same value with no dependency in state, so that `--target-dependents` stops here."""
    value: Any = output.future()
    return pulumi.Output(set(), value, output.is_known(), output.is_secret())


def if_known(entries: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any] | pulumi.Output[dict[str, Any]]:
    """Without each entry whose `id` is of a resource that this run skipped. The engine would store a placeholder."""

    async def known() -> dict[str, Any]:
        return {name: entry for name, entry in entries.items() if await entry["id"].is_known()}

    return entries if pulumi.runtime.is_dry_run() else pulumi.Output.from_input(known())

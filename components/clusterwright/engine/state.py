"""What the stack's own state held when this run began."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pulumi
from pulumi.runtime.sync_await import _sync_await
from tenacity import Retrying, stop_after_attempt, wait_fixed

from clusterwright.engine.resources import type_token

Outputs = Mapping[str, Any]


@dataclass(frozen=True)
class Recorded:
    resources: Mapping[tuple[str, str], list[Outputs]]  # by type and name, which different parents may share

    @classmethod
    def read(cls) -> Self:
        """The engine crashes when asked about a stack that has never been updated, so see `can_be_read` first."""
        return cls.from_reply(_ask_engine("readStackResourceOutputs", "stackName"))

    @classmethod
    def from_reply(cls, by_urn: Mapping[str, Any]) -> Self:
        resources: dict[tuple[str, str], list[Outputs]] = {}
        for urn, entry in by_urn.items():
            _, _, types, name = urn.split("::", 3)
            token = types.rpartition("$")[2]
            # Newer engines put the outputs beside the type.
            wrapped = entry.get("type") == token and set(entry) <= {"type", "outputs"}
            resources.setdefault((token, name), []).append(entry.get("outputs", {}) if wrapped else entry)
        return cls(resources)

    def get(self, token: str, name: str) -> Outputs | None:
        found = self.resources.get((token, name), [])
        if len(found) > 1:
            raise pulumi.RunError(f"This stack has two {token} named {name}; give each cluster a name of its own.")
        return found[0] if found else None

    def cluster_id(self, name: str) -> str | None:
        return (self.get(type_token("Identity"), name) or {}).get("clusterId")

    def __iter__(self) -> Iterator[tuple[str, str, Outputs]]:
        return ((token, name, outputs) for (token, name), found in self.resources.items() for outputs in found)


def can_be_read() -> bool:
    """Outside a preview the engine has saved the stack by now. In one, outputs show that it has done so before."""
    root = pulumi.runtime.get_root_resource()
    if root is not None:
        _sync_await(root.urn.future())
    return not pulumi.runtime.is_dry_run() or bool(_ask_engine("readStackOutputs", "name"))


def exists(resource: pulumi.CustomResource) -> bool:
    """Waits for it. False in a preview that would create it."""
    return bool(_sync_await(resource.id.is_known()))


def _ask_engine(function: str, argument: str) -> Mapping[str, Any]:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    try:
        # The engine may be rewriting the state just now. A failure must never pass for an empty state.
        reply = Retrying(stop=stop_after_attempt(8), wait=wait_fixed(0.25), reraise=True)(
            lambda: pulumi.runtime.invoke(f"pulumi:pulumi:{function}", {argument: stack}).value
        )
        return dict(reply["outputs"])
    except Exception as error:
        raise pulumi.RunError(f"Cannot read the state of {stack}: {error}. Nothing was changed; run again.") from None

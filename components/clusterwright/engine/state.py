"""Reads what the stack's own state held when this run began."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import pulumi
from tenacity import Retrying, stop_after_attempt, wait_fixed

from clusterwright.contract.base import Outputs, ResourceType
from clusterwright.contract.ownership import IDENTITY
from clusterwright.engine.private import invoke, is_preview, wait_for_stack

RawOutputs = Mapping[str, Any]  # of a resource that is not our plugin's, and so has no contract


@dataclass(frozen=True)
class Recorded:
    # By type token and name. There is a list for each, because resources with different parents can share both.
    resources: Mapping[tuple[str, str], list[RawOutputs]]

    @classmethod
    def read(cls) -> Self:
        """Call `can_be_read` first. The engine crashes when it is asked about a stack that has never been updated."""
        return cls.from_reply(_ask_engine("readStackResourceOutputs", "stackName"))

    @classmethod
    def from_reply(cls, by_urn: Mapping[str, Any]) -> Self:
        resources: dict[tuple[str, str], list[RawOutputs]] = {}
        for urn, entry in by_urn.items():
            _, _, types, name = urn.split("::", 3)
            token = types.rpartition("$")[2]
            # Newer engines answer with {type, outputs}, and older ones with the outputs alone.
            is_wrapped = entry.get("type") == token and set(entry) <= {"type", "outputs"}
            resources.setdefault((token, name), []).append(entry.get("outputs", {}) if is_wrapped else entry)
        return cls(resources)

    def get(self, resource_type: ResourceType[Any, Outputs, Any], name: str) -> Outputs | None:
        """Returns the outputs of one of our plugin's resources, or None if the state does not have it."""
        return cast(Outputs | None, self.get_raw(resource_type.token, name))

    def all(self, resource_type: ResourceType[Any, Outputs, Any]) -> Iterator[tuple[str, Outputs]]:
        """Yields the name and outputs of every resource of this type, whichever cluster it belongs to."""
        return ((name, cast(Outputs, outputs)) for token, name, outputs in self if token == resource_type.token)

    def get_raw(self, token: str, name: str) -> RawOutputs | None:
        found = self.resources.get((token, name), [])
        if len(found) > 1:
            raise pulumi.RunError(f"This stack has two {token} named {name}; give each cluster a name of its own.")
        return found[0] if found else None

    def cluster_id(self, name: str) -> str | None:
        identity = self.get(IDENTITY, name)
        return identity["clusterId"] if identity else None

    def __iter__(self) -> Iterator[tuple[str, str, RawOutputs]]:
        """Yields the type token, name and outputs of every resource."""
        return ((token, name, outputs) for (token, name), found in self.resources.items() for outputs in found)


def can_be_read() -> bool:
    """An `up` has saved the stack by this point. A preview saves nothing, so we look for an earlier run's outputs."""
    wait_for_stack()
    return not is_preview() or bool(_ask_engine("readStackOutputs", "name"))


def _ask_engine(function: str, argument: str) -> Mapping[str, Any]:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    try:
        # The engine may be rewriting the state at this moment. A failure must never be taken for an empty state.
        retrying = Retrying(stop=stop_after_attempt(8), wait=wait_fixed(0.25), reraise=True)
        return dict(retrying(invoke, f"pulumi:pulumi:{function}", {argument: stack})["outputs"])
    except Exception as error:
        raise pulumi.RunError(f"Cannot read the state of {stack}: {error}. Nothing was changed; run again.") from None

"""Describes one resource or function of the plugin, so that the program and the plugin use the same types for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypedDict, TypeVar

PACKAGE = "clusterwright-provider"  # Pulumi would configure a provider called `clusterwright` with the whole spec.

# Two inputs are sent beside those of a resource's type. The plugin takes both out before the engine stores anything.
WORK = "work"
IN_STATE = "inState"  # True if the state has the resource and it must never be replaced

Inputs = TypeVar("Inputs", bound=Mapping[str, object])
Outputs = TypeVar("Outputs", bound=Mapping[str, object])
Work = TypeVar("Work", bound=Mapping[str, object])


class NoWork(TypedDict):
    """The `work` of a resource that needs nothing but its inputs."""


@dataclass(frozen=True)
class ResourceType(Generic[Inputs, Outputs, Work]):
    """Each of the three types is a TypedDict, because that is the form in which values travel and are stored."""

    name: str  # the last part of the type token, and so a part of users' URNs
    inputs: type[Inputs]
    outputs: type[Outputs]
    # What the plugin needs during this run only, such as keys or a list of tasks. It is never stored or compared.
    work: type[Work]
    importable: bool = False  # `pulumi import` can find it in a cloud

    @property
    def token(self) -> str:
        return type_token(self.name)


@dataclass(frozen=True)
class FunctionType(Generic[Inputs, Outputs]):
    """A question that the program can ask the plugin. The answer never changes anything."""

    name: str
    arguments: type[Inputs]
    reply: type[Outputs]

    @property
    def token(self) -> str:
        return type_token(self.name)


def type_token(name: str) -> str:
    return f"{PACKAGE}:index:{name}"

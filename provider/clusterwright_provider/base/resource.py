"""The base of the plugin's resources. By itself it only records its inputs, and a subclass overrides what differs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, cast

from clusterwright.contract.base import FunctionType, Inputs, Outputs, ResourceType, Work
from clusterwright_provider.base.progress import Failure, Progress

UNDO_REPLACEMENT = "Run `pulumi up` without --replace. If the resource is tainted, first run `pulumi state untaint`."


@dataclass(frozen=True)
class Call(Generic[Work]):
    """One request from the engine about one resource."""

    urn: str
    progress: Progress
    timeout: float = 0  # the user's custom timeout in seconds, or 0 if there is none
    # What the program sent for this run only. It is empty if the engine has not checked the resource, as in a destroy
    # or an import, and if the program made it from an Output that failed or was skipped.
    work: Work = field(default_factory=lambda: cast(Work, {}))


@dataclass(frozen=True)
class Replacement:
    causes: list[str]  # the inputs whose change needs it
    delete_first: bool = False


class HalfMade(Failure):
    """The operation failed, but the object exists. The engine records these outputs along with the error."""

    def __init__(self, message: str, outputs: Mapping[str, object]) -> None:
        super().__init__(message)
        self.outputs = outputs


def require(values: Mapping[str, object], *keys: str) -> None:
    """Stops the run if one of these values is missing.

    Pulumi drops a value that comes from a resource which failed or was not targeted, although the contract promises
    it. Call this in `check`, because a failure there also stops the engine from deleting anything.
    """
    if any(values.get(key) is None for key in keys):
        raise Failure(
            "Something that this needs was not made, so the run stops here. "
            "Remove the cause, and run `pulumi up` again without --target."
        )


def changed_keys(olds: Mapping[str, object], news: Mapping[str, object]) -> list[str]:
    return [key for key, value in news.items() if olds.get(key) != value]


class Resource(Generic[Inputs, Outputs, Work]):
    """In a preview, any input may be UNKNOWN in place of the type that the contract gives it."""

    contract: ResourceType[Inputs, Outputs, Work]
    secrets: ClassVar[tuple[str, ...]] = ()  # the outputs that the state must encrypt
    irreplaceable: ClassVar[str] = ""  # the error for `--replace` or a taint, if the program gave `never_replace`

    def check(self, call: Call[Work], olds: Inputs | None, news: Inputs) -> Inputs:
        """Refuses what it can, and returns the inputs to record. It runs in a preview too, so it changes nothing."""
        return news

    def identify(self, call: Call[Work], outputs: Outputs) -> str:
        """Returns the resource's id in the state."""
        return call.urn.split("::", 3)[3]

    def replacement(self, call: Call[Work], olds: Outputs, news: Inputs) -> Replacement | None:
        return None

    def diff(self, call: Call[Work], olds: Outputs, news: Inputs) -> list[str]:
        """Returns the keys that an update would change. If there are none, the engine asks for no update."""
        return changed_keys(olds, news)

    def preview(self, call: Call[Work], olds: Outputs | None, news: Inputs) -> Mapping[str, object]:
        """Returns the outputs that are already known. The program sees the others as unknown."""
        return {**(olds or {}), **news}

    def apply(self, call: Call[Work], olds: Outputs | None, news: Inputs) -> Outputs:
        """Creates the resource if `olds` is None, and otherwise updates it."""
        return cast(Outputs, news)

    def read(self, call: Call[Work], state: Outputs) -> Outputs | None:
        """Refreshes the outputs. Returns None if the object is gone."""
        return state

    def import_(self, call: Call[Work], identifier: str) -> Outputs:
        raise Failure("This resource exists only in state, so there is nothing to import.")

    def delete(self, call: Call[Work], state: Outputs) -> None:
        """By default nothing exists outside the state, so there is nothing to do."""


class Lookup(Resource[Inputs, Outputs, Work], ABC):
    """A resource that works out its outputs in `check`, so that a preview already has them.

    They are recorded along with its inputs, and are never written back into the spec.
    """

    @abstractmethod
    def look_up(self, call: Call[Work], before: Outputs | None, wanted: Inputs) -> Outputs:
        """Returns the inputs together with what was found. `before` is what the last run returned."""

    def check(self, call: Call[Work], olds: Inputs | None, news: Inputs) -> Inputs:
        return cast(Inputs, self.look_up(call, cast(Outputs | None, olds), news))


@dataclass(frozen=True)
class Function(Generic[Inputs, Outputs]):
    contract: FunctionType[Inputs, Outputs]
    answer: Callable[[Inputs], Outputs]


AnyResource = Resource[Any, Any, Any]
AnyFunction = Function[Any, Any]

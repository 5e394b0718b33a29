"""A resource that only records its inputs. The others override what differs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from clusterwright_provider.base.progress import Failure, Progress

Values = dict[str, Any]
UNDO_REPLACEMENT = "Run `pulumi up` without --replace. If the resource is tainted, first run `pulumi state untaint`."


@dataclass(frozen=True)
class Call:
    urn: str
    progress: Progress
    timeout: float = 0  # the user's custom timeout in seconds, if any


@dataclass(frozen=True)
class Replacement:
    causes: list[str]
    delete_first: bool = False


class HalfMade(Failure):
    """The object exists, so it goes into state with this error."""

    def __init__(self, message: str, outputs: Values) -> None:
        super().__init__(message)
        self.outputs = outputs


def require(inputs: Mapping[str, Any], *keys: str) -> None:
    """The engine drops an input whose source failed or was not targeted. Failing in Check also stops its deletes."""
    if not inputs.keys() >= set(keys):
        raise Failure(
            "Something that this needs was not made, so the run stops here. "
            "Remove the cause, and run `pulumi up` again without --target."
        )


class Resource:
    secrets: ClassVar[tuple[str, ...]] = ()
    irreplaceable: ClassVar[str] = ""  # why `--replace` and a taint are refused, when the program gives `inState`

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        """Runs in preview too, so it refuses what it can, and changes nothing. `olds` are the last inputs."""
        return news

    def identify(self, call: Call, outputs: Values) -> str:
        return call.urn.split("::", 3)[3]

    def replacement(self, call: Call, olds: Values, news: Values) -> Replacement | None:
        return None

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        """What an update would change."""
        return [key for key, value in news.items() if olds.get(key) != value]

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        """The outputs that are known beforehand."""
        return olds | news

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        """Create, when `olds` is empty, and update."""
        return news

    def read(self, call: Call, state: Values) -> Values | None:
        """None if it is gone."""
        return state

    def import_(self, call: Call, identifier: str) -> Values:
        raise Failure("This resource exists only in state, so there is nothing to import.")

    def delete(self, call: Call, state: Values) -> None:
        """Nothing exists outside the state."""


class Errand(Resource):
    """It is given its `work` anew in each run. That holds keys, and would only bloat the state."""

    def __init__(self) -> None:
        self._work: dict[str, Values] = {}  # by URN, from Check to the Create or Update of the same run

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        self._work[call.urn] = news.pop("work", {})
        return news

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        return [key for key in super().diff(call, olds, news) if key != "work"]

"""How often a run asks IBM whether an object is ready."""

from weakref import WeakSet

from clusterwright_provider.base.progress import Wait

_FEW_SECONDS, _MANY_SECONDS = 5, 15


class Pace:
    """The waits of a run share one poll a second, as long as that gives each a poll every 5 to 15 seconds.

    A cluster is built in a chain of long waits, each of which adds the lateness of its last poll. But IBM publishes no
    rate limit, so a large pool must not poll as often as a small one.
    """

    def __init__(self) -> None:
        self._waits: WeakSet[Wait] = WeakSet()  # A wait leaves when its operation ends.

    def pause(self, wait: Wait, waiting_for: str) -> None:
        self._waits.add(wait)
        wait.pause(waiting_for, min(max(len(self._waits), _FEW_SECONDS), _MANY_SECONDS))

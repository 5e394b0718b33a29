"""What the resources of one run share."""

import time
from dataclasses import dataclass, field

LEAST_TEARDOWN_SECONDS = 60  # Each delete gets this long, even when earlier deletes have used up teardown.timeout.


@dataclass
class Run:
    """The engine starts a new plugin process, and so a new Run, for each preview, up or destroy."""

    # The id of each cluster whose guards the engine has checked. It checks only what it will keep or create, so these
    # clusters are not being destroyed.
    guarded: set[str] = field(default_factory=set)
    # For each cluster that is being destroyed: when that began, and its timeout.
    teardowns: dict[str, tuple[float, float]] = field(default_factory=dict)

    def begin_teardown(self, cluster_id: str, timeout: float) -> float:
        """Returns the time at which this destroy reached its first guard."""
        return self.teardowns.setdefault(cluster_id, (time.monotonic(), timeout))[0]

    def deadline(self, cluster_id: str, outside_destroy: float) -> float:
        """Returns when a delete must give up. If no destroy is under way, it has `outside_destroy` seconds."""
        now = time.monotonic()
        began, timeout = self.teardowns.get(cluster_id, (now, outside_destroy))
        return max(began + timeout, now + min(timeout, LEAST_TEARDOWN_SECONDS))

"""What the resources of one run share."""

import time
from dataclasses import dataclass, field

LEAST_TEARDOWN_SECONDS = 60  # each step's share, when earlier ones have used up the timeout


@dataclass
class Run:
    """What this process has seen. The engine starts a new one for each preview, up or destroy."""

    # The clusters whose guards the program has asked for. The engine checks only a resource that it will keep or make.
    guarded: set[str] = field(default_factory=set)
    teardowns: dict[str, tuple[float, float]] = field(default_factory=dict)  # when each began, and its timeout

    def begin_teardown(self, cluster_id: str, timeout: float) -> float:
        """When the first guard of this destroy was reached."""
        return self.teardowns.setdefault(cluster_id, (time.monotonic(), timeout))[0]

    def deadline(self, cluster_id: str, outside_destroy: float) -> float:
        now = time.monotonic()
        began, timeout = self.teardowns.get(cluster_id, (now, outside_destroy))
        return max(began + timeout, now + min(timeout, LEAST_TEARDOWN_SECONDS))

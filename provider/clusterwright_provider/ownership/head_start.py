"""Lets a cloud begin slow deletes before the engine reaches them in its order."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from typing import Any, Protocol, runtime_checkable

from clusterwright_provider.base.progress import Progress

StateResources = Sequence[Mapping[str, Any]]  # as `pulumi stack export` gives them
# Takes the URN of any resource of the stack. Returns the stack's resources if this run destroys them all, or else none.
ReadDoomed = Callable[[str], StateResources]


@runtime_checkable
class DeletesEarly(Protocol):
    def delete_early(self, doomed: StateResources, progress: Progress, deadline: float) -> None:
        """Runs in the background once the last guard is deleted. The destroy must succeed without it."""


def give_head_start(cloud: object, read: Callable[[], StateResources], progress: Progress, deadline: float) -> None:
    if isinstance(cloud, DeletesEarly):
        work = [lambda: cloud.delete_early(read(), progress, deadline)]
        threading.Thread(target=copy_context().run, args=work, daemon=True).start()

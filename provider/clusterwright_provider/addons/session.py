"""What the steps of one add-on's installation or removal share."""

from collections.abc import Callable
from typing import TypeVar

from clusterwright_provider.addons.discovery import Discovery
from clusterwright_provider.base.progress import Progress, Wait, poll_until
from clusterwright_provider.kubernetes.api import Kubernetes

_T = TypeVar("_T")
CORRECT_IT = "Correct the add-on, or raise its timeout. Then run `pulumi up` again."


class Session:
    """A connection to the cluster, with one deadline for the whole add-on."""

    def __init__(self, kubeconfig: str, progress: Progress, seconds: float, remedy: str) -> None:
        self.kubeconfig, self.progress = kubeconfig, progress
        self.api = Kubernetes(kubeconfig)
        self.discovery, self.wait = Discovery(self.api), Wait(progress, seconds, remedy)

    def poll(self, attempt: Callable[[], _T]) -> _T:
        return poll_until(attempt, self.wait)

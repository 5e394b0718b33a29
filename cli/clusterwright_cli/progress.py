"""How a command shows what it waits for."""

import sys

from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.status_lines import StatusLines


def printed_progress() -> Progress:
    return Progress(StatusLines(_say), _say, _say)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)

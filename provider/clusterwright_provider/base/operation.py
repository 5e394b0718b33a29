"""Lets a cloud's client report its own waits, and keep to the deadline of the operation that it is called for."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from clusterwright_provider.base.progress import Progress


@dataclass
class Operation:
    progress: Progress
    deadline: float = math.inf  # An operation sets this itself, once it knows when it must give up.


_current: ContextVar[Operation] = ContextVar("operation")


def current_operation() -> Operation:
    """Outside an operation, this returns one that shows nothing and has no deadline."""
    return _current.get(None) or Operation(Progress(lambda _: None, lambda _: None, lambda _: None))


@contextmanager
def performing(operation: Operation) -> Iterator[None]:
    """A thread sees the operation only if it is started with a copy of the context."""
    token = _current.set(operation)
    try:
        yield
    finally:
        _current.reset(token)

"""How a command ends when it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from clusterwright.contract.unexpected import describe_unexpected
from clusterwright.spec import SpecError
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_sandbox import BadRequest, SandboxError


class UsageError(Exception):
    """The command cannot do what was asked. The message gives the remedy."""


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns any exception into a message, and an exit status: 2 for bad input, and otherwise 1."""
    try:
        yield
    except Exception as error:
        print(f"error: {_described(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, BadRequest | SpecError | UsageError) else 1)


def _described(error: Exception) -> str:
    if isinstance(error, Failure | SandboxError | SpecError | UsageError):
        return str(error)
    if isinstance(error, NotYet):
        return str(error.as_failure())
    command = takewhile(str.isalpha, sys.argv[1:3])  # Any later argument could be a secret.
    return describe_unexpected(error, f"`{' '.join(['clusterwright', *command])}`")

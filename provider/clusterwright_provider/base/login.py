"""The login that the current operation acts with. Each cloud's API client reads it from here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

# A new thread starts without this. Use `side_by_side`, or run the thread's work in `contextvars.copy_context()`.
_SETTINGS: ContextVar[Mapping[str, Any]] = ContextVar("login", default=MappingProxyType({}))


def current_login() -> Mapping[str, Any]:
    """Returns the login's settings. They are empty if the environment alone supplies the credentials."""
    return _SETTINGS.get()


@contextmanager
def logged_in(settings: Mapping[str, Any]) -> Iterator[None]:
    token = _SETTINGS.set(settings)
    try:
        yield
    finally:
        _SETTINGS.reset(token)

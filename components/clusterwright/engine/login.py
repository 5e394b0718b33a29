"""Gives a login to every plugin resource that is declared, and every plugin function that is called, within a block."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from clusterwright.contract.login import Login


@dataclass(frozen=True)
class Actor:
    login: Login
    is_secret: bool = False  # a setting came from a secret, so the state must encrypt the login


_ACTOR: ContextVar[Actor | None] = ContextVar("actor", default=None)


def current_actor() -> Actor | None:
    """Returns None if the plugin is to take its credentials from the environment alone."""
    actor = _ACTOR.get()
    return actor if actor and actor.login["settings"] else None


@contextmanager
def acting_as(actor: Actor | None) -> Iterator[None]:
    """None, which is for a cloud that has no login settings, leaves the surrounding block's actor in place."""
    token = _ACTOR.set(actor or _ACTOR.get())
    try:
        yield
    finally:
        _ACTOR.reset(token)

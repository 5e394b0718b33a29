"""Prepares a reference from the spec for the plugin."""

import pulumi

from clusterwright.engine.resources import later
from clusterwright.powervs.contract.lookups import IdOrName
from clusterwright.spec.machine import Reference


def id_or_name(reference: Reference | None) -> IdOrName:
    """An Output that turns out to be None becomes empty text, which the look-up refuses.

    Pulumi does not always pass on a key whose value is None, and an empty reference says that nothing is borrowed.
    """
    given = reference.as_input() if reference else {}
    return {
        key: later(pulumi.Output.from_input(value).apply(lambda known: known or "")) for key, value in given.items()
    }

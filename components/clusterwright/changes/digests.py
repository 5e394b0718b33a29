"""Digests of what a machine is made with. Hosts' marks in Ironic and the names of PowerVS machines hold them.

The same spec must give the same digest in every release, or those machines would not be recognised. So the digests are
taken of format 1's fields, and a key that was added later counts only once a machine differs from older ones in it.
The digests are public, so no secret's value counts.
"""

from clusterwright.changes import format1
from clusterwright.changes.keys import general_key, row_for
from clusterwright.changes.rows import Effect
from clusterwright.changes.settings import Settings
from clusterwright.changes.values import digest, is_secret_key
from clusterwright.contract.record import Values
from clusterwright.spec.groups import CONTROL_PLANE

_RANGES = ("kubernetes.podCidr", "kubernetes.serviceCidr")  # Format 1 recorded these even at their default.
_EFFECTS_IN_FORMAT_1 = {"kubernetes.cni": Effect.FIXED_ONCE_INITIALISED}  # where today's differs


def machine_digest(settings: Settings, group: str, machine: str) -> str:
    return digest(_fields(settings.of_machine(group, machine), settings))


def boot_digest(settings: Settings, group: str) -> str:
    """Covers the group's own settings, and those of the cluster that go into its machines' user data."""
    effects = [Effect.FIXED_ONCE_INITIALISED, *([Effect.REAPPLIED] if group == CONTROL_PLANE else [])]
    parts = [settings.groups[group], *(_with_effect(settings.cluster, effect) for effect in effects)]
    return digest([_fields(values, settings) for values in parts])


def _with_effect(values: Values, effect: Effect) -> Values:
    return {
        key: value
        for key, value in values.items()
        if (row := row_for(key)) and _EFFECTS_IN_FORMAT_1.get(key, row.effect) is effect
    }


def _fields(values: Values, settings: Settings) -> format1.Fields:
    known = {*format1.defaults(settings.cloud), *_RANGES}
    counted = {
        key: value
        for key, value in values.items()
        if (key not in settings.at_default or general_key(key) in known) and not is_secret_key(key)
    }
    return format1.fields_of(counted, settings.cloud)

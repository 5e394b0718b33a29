"""Keys with nothing after them, which is what commenting out a last entry leaves behind.

YAML reads such a key as null, which is refused unless the key is listed here as harmless. If null counted as "not
set", it could open the API, let Ironic pick a disk, or boot another image. A program that builds the models itself
may still pass None.
"""

from collections.abc import Iterator, Mapping

from clusterwright.spec import metal, powervs
from clusterwright.spec.base import Model
from clusterwright.spec.cluster import ClusterSpec, MetalApi
from clusterwright.spec.problems import Problem

# These keys may be empty, because the cluster is no less safe without them, or another check requires them.
_HARMLESS: Mapping[type[Model], tuple[str, ...]] = {
    ClusterSpec: ("control_plane",),
    MetalApi: ("vip", "host"),
    metal.BmcLogin: ("username", "password"),
    metal.DiskImage: ("format",),
    metal.Host: ("address",),
    metal.MetalMachine: ("image",),
    metal.Network: ("cidr", "gateway"),
    powervs.BorrowedVpc: ("region",),
    powervs.BucketImage: ("access_key", "secret_key"),
    powervs.OwnedVpc: ("region",),
    powervs.PowerVs: ("workspace", "transit_gateway", "controller_api_key"),
    powervs.PowerVsMachine: ("image",),
    powervs.Vip: ("public_address",),
}
IS_EMPTY = "is empty; give it a value, or remove the key"
_NO_RANGES = "is empty; list the ranges that may reach the API, or write [0.0.0.0/0] to let in everyone"
_NOT_INHERITED = (
    f"{IS_EMPTY}. To keep this group from inheriting it, move it from machineDefaults to the groups that use it"
)


def may_be_empty(model: type[Model], name: str) -> bool:
    return any(name in names for base, names in _HARMLESS.items() if issubclass(model, base))


def empty_key_problems(value: object, path: str = "") -> Iterator[Problem]:
    """Reports each key of a parsed spec that was given as null, unless that key may be empty."""
    if isinstance(value, Model):
        # vars() lists only the valid fields, which matters for a model that was validated with Salvage.
        for name, child in vars(value).items():
            field = f"{path}.{type(value).model_fields[name].alias}".removeprefix(".")
            if child is not None:
                yield from empty_key_problems(child, field)
            elif name in value.model_fields_set and not may_be_empty(type(value), name):
                yield Problem(field, _remedy(field))
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from empty_key_problems(child, f"{path}.{key}")
    elif isinstance(value, tuple):
        for index, child in enumerate(value):
            yield from empty_key_problems(child, f"{path}[{index}]")


def _remedy(field: str) -> str:
    if field == "api.allowedCidrs":
        return _NO_RANGES
    return _NOT_INHERITED if field.endswith((".machine.image", ".machine.instanceProfile")) else IS_EMPTY

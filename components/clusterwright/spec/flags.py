"""The flags that a spec gives to Kubernetes' programs. A list repeats its flag, in order."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

from pydantic import PlainValidator, SerializeAsAny

from clusterwright.spec.values import matching, text

_Value = str | tuple[str, ...]
Flags = Mapping[str, _Value]
_MOST_REPEATS = 100
# Of the flags whose values we look at, these gather their repeats. Any other keeps only its last value.
_GATHERING = (
    *("authorization-mode", "enable-admission-plugins", "disable-admission-plugins", "runtime-config", "feature-gates"),
    *("requestheader-allowed-names", "kubelet-preferred-address-types", "service-account-key-file", "etcd-servers"),
    *("etcd-servers-overrides", "controllers", "authorization-always-allow-paths", "cluster-dns", "api-audiences"),
)


def _one_or_more(check: Callable[[Any], str]) -> PlainValidator:
    def validate(value: Any) -> _Value:
        if not isinstance(value, list | tuple):
            return check(value)
        if not 1 <= len(value) <= _MOST_REPEATS:
            raise ValueError(f"must list 1 to {_MOST_REPEATS} values; to leave the flag out, remove the key")
        # `[a]` means the same as `a`, so an edit between them rolls nothing.
        return check(value[0]) if len(value) == 1 else tuple(map(check, value))

    return PlainValidator(validate, _Value)


FlagName = Annotated[
    str, PlainValidator(matching(r"[a-z][a-z0-9_.-]*", "must be a flag's name without its leading dashes"))
]
FlagValue = SerializeAsAny[Annotated[_Value, _one_or_more(text)]]
# kubeadm writes flag values unquoted into an environment file, and systemd splits them at white space.
KubeletFlagValue = SerializeAsAny[
    Annotated[
        _Value, _one_or_more(matching(r"""[^\s"'\\]*""", "a kubelet flag cannot hold white space, quotes or '\\'"))
    ]
]


def values_of(value: _Value) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def each_flag(flags: Flags) -> Iterator[tuple[str, str]]:
    """Yields each repeat by itself, under the name that Kubernetes' programs know. They read '_' in a name as '-'."""
    return ((name.replace("_", "-"), one) for name, value in flags.items() for one in values_of(value))


def as_read(flags: Flags) -> dict[str, str]:
    """Returns the value that a program ends up with for each flag. Gathered repeats are joined with commas."""
    found: dict[str, str] = {}
    for name, value in each_flag(flags):
        found[name] = f"{found[name]},{value}" if name in found and name in _GATHERING else value
    return found

"""How a rule for one flag is written, and how a map of flags is checked against such rules."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from clusterwright.spec.findings import Doubt, Findings
from clusterwright.spec.flags import Flags, as_read
from clusterwright.spec.problems import Problem

Test = Callable[[str], bool]

# Go reads each of these as a boolean, in either case.
_TRUE, _FALSE = ("true", "t", "1"), ("false", "f", "0")
ANY_ADDRESS, LOOPBACK = ("0.0.0.0", "::"), ("127.0.0.1", "::1")


@dataclass(frozen=True)
class Rule:
    flag: str
    is_broken_by: Test  # given the flag's value
    harm: str
    remedy: str = "remove this flag"
    is_fatal: bool = False


def is_true(value: str) -> bool:
    return value.lower() in _TRUE


def is_false(value: str) -> bool:
    return value.lower() in _FALSE


def always(value: str) -> bool:
    return True


def one_of(*values: object) -> Test:
    return lambda value: value in map(str, values)


def other_than(*values: object) -> Test:
    return lambda value: value not in map(str, values)


def lists(*items: str) -> Test:
    """For a flag whose value is a list with commas. It tests for any of the items."""
    return lambda value: any(item.strip() in items for item in value.split(","))


def lacks(*items: str) -> Test:
    """Tests for a list that has none of the items."""
    return lambda value: not lists(*items)(value)


def cipher_names(flag: str) -> Rule:
    def is_broken_by(value: str) -> bool:
        return any(name and not name.startswith("TLS_") for name in value.split(","))

    remedy = "use Go's names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
    return Rule(flag, is_broken_by, "names a cipher suite that the program does not know", remedy, is_fatal=True)


def kubeadms_own(values: Mapping[str, str], harm: str) -> list[Rule]:
    """Returns rules for flags that kubeadm sets to these values, and that the user's flag would replace."""
    return [Rule(flag, other_than(own), f"replaces kubeadm's {own}, {harm}") for flag, own in values.items()]


def broken_rules(field: str, flags: Flags, rules: list[Rule], *, may_be_repaired: bool = False) -> Findings:
    """Reports each flag once, under the first rule that it breaks. With `may_be_repaired`, nothing is refused."""
    for name, value in flags.items():
        ((flag, read),) = as_read({name: value}).items()
        broken = (rule for rule in rules if rule.flag == flag and rule.is_broken_by(read))
        if rule := next(broken, None):
            kind = Problem if rule.is_fatal and not may_be_repaired else Doubt
            yield kind(f"{field}.{name}", f"{rule.harm}; {rule.remedy}", value)

"""Expands clusterctl's `${NAME}` variables."""

import re
from collections.abc import Mapping

from clusterwright_cli.errors import UsageError

_DEFAULT = r"(?:[^{}]|\{[^{}]*\})*"  # A default may itself hold a variable, one level deep.
_VARIABLE = re.compile(rf"\$\$|\$\{{ *([A-Za-z_]\w*) *(?:(:=|:-|=)({_DEFAULT}))?\}}|\$\{{[A-Za-z_#][^}}\n]*\}}")


class Variables:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self.used: set[str] = set()  # the variables that were filled in from the environment
        self._unset: set[str] = set()
        self._unsupported: set[str] = set()

    def expand(self, text: str) -> str:
        return _VARIABLE.sub(self._value, text)

    def refuse_unexpanded(self, within: str | None = None) -> None:
        """With `within`, only the variables that are left in that text count."""
        unset, unsupported = self._unset, self._unsupported
        if within is not None:
            left = list(_VARIABLE.finditer(within))
            unset, unsupported = unset & {found[1] for found in left}, unsupported & {found[0] for found in left}
        if unset:
            raise UsageError(
                f"These variables are not set: {', '.join(sorted(unset))}. Export each, as for clusterctl. "
                "If the files are already filled in, give --no-variables."
            )
        if unsupported:
            raise UsageError(
                f"Cannot expand {', '.join(sorted(unsupported))}. Run `clusterctl generate yaml` on the file "
                "first, or use ${NAME}, ${NAME:=default} or ${NAME:-default}."
            )

    def _value(self, found: re.Match[str]) -> str:
        name, operator, default = found.groups()
        if found[0] == "$$":
            return "$"
        if name and self._environment.get(name):
            self.used.add(name)
        if name is None:
            self._unsupported.add(found[0])
        elif operator:
            return self._environment.get(name) or self.expand(default)
        elif name in self._environment:
            return self._environment[name]
        else:
            self._unset.add(name)
        return found[0]

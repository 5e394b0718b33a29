"""Writes YAML in which no string can be read back as a number or a boolean."""

from collections.abc import Iterable
from typing import Any

import yaml

Document = dict[str, Any]


class _QuotingDumper(yaml.SafeDumper):
    """Quotes every string, as Go and Python disagree on which bare words are numbers or booleans."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def to_yaml(documents: Iterable[object]) -> str:
    return yaml.dump_all(documents, Dumper=_QuotingDumper, sort_keys=False, width=2**30)

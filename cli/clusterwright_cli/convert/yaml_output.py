"""Writes YAML that is easy to edit by hand, and that means the same to Pulumi, Helm and Kubernetes."""

import yaml

from clusterwright.spec.yaml_scalars import engines_value
from clusterwright_cli.convert.entries import Verbatim


class _Dumper(yaml.SafeDumper):
    """Writes no anchors, and multi-line text as a block."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Go's YAML reads more strings as numbers and dates than PyYAML does, which would leave them without quotes.
        # Helm and Kubernetes also read y and n as booleans.
        needs_quotes = engines_value(data) != data or data in ("y", "Y", "n", "N")
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else '"' * needs_quotes or None)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_multi_representer(Verbatim, _Dumper.represent_dict)


def as_yaml(*documents: object) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, width=120)

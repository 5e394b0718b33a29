"""Parses a ConfigMap only once something names it, because most of them have nothing to do with the cluster."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import load_manifest
from clusterwright_cli.convert.variables import Variables
from clusterwright_cli.errors import UsageError


@dataclass
class ConfigMapText:
    text: str
    where: str
    line: int
    environment: Mapping[str, str] | None  # None if it is no template

    @cached_property
    def variables(self) -> Variables:
        """It has its own, because a variable need not be set if it is only in objects that are dropped."""
        return Variables(self.environment or {})

    @cached_property
    def _expanded(self) -> str:
        return self.text if self.environment is None else self.variables.expand(self.text)

    def identity(self) -> dict[str, object]:
        """Returns its kind and metadata, if those can be read."""
        try:
            head = load_manifest(metadata_block(self._expanded), self.where, self.line)
        except SpecError:
            head = None
        metadata = head.get("metadata") if isinstance(head, dict) else None
        pairs = metadata.items() if isinstance(metadata, dict) else ()
        known = {key: value for key, value in pairs if key in ("name", "namespace") and isinstance(value, str)}
        return {"kind": "ConfigMap", "metadata": known}

    def parse(self) -> object:
        try:
            return load_manifest(self._expanded, self.where, self.line)
        except SpecError as error:
            # The parser's own words may quote the text, which may hold a Secret.
            message = "this ConfigMap cannot be read; correct its YAML, and set its variables"
            raise UsageError(f"{error.problems[0].field}: {message}.") from None


def metadata_block(text: str) -> str:
    """Returns the document's own metadata, without that of the manifests which it holds."""
    return found[0] if (found := re.search(r"^metadata *:.*(?:\n(?:[ \t#].*)?$)*", text, re.MULTILINE)) else ""

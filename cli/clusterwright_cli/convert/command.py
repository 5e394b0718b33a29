"""Prints the stack file, and lists on standard error everything that was not converted."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec, placeholders
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import holds_ciphertext
from clusterwright_cli.convert.cluster import convert_cluster
from clusterwright_cli.convert.draft import Verbatim, pruned
from clusterwright_cli.convert.manifests import Manifests
from clusterwright_cli.errors import UsageError


def convert_files(files: Sequence[Path], cluster: str | None, *, expand: bool = True) -> None:
    try:
        manifests = Manifests(files, os.environ, expand=expand)
    except SpecError as error:
        raise UsageError(str(error.problems[0])) from None
    draft = convert_cluster(manifests, cluster, os.environ)
    block = pruned(draft.spec)
    try:
        make_plan(spec := parse_spec(block), Path.cwd())
    except SpecError as error:
        raise UsageError(
            f"These manifests describe what cannot be built; correct them. There would be {error}"
        ) from None

    if holds_ciphertext(block):
        raise UsageError(
            "Pulumi would take a map whose only key is `secure` for a secret. Add another label or tag to it."
        )

    unset = {key: {"secure": placeholders.CIPHERTEXT} for key in draft.secrets}
    stack = {"config": {CONFIG_KEY: block, **unset}}
    print("# yaml-language-server: $schema=../stack.schema.json")
    sys.stdout.write(yaml.dump(stack, Dumper=_StackDumper, sort_keys=False, width=120))
    used = ", ".join(sorted(manifests.variables.used))
    remarks = [
        *([f"filled in from the environment: {used}"] if used else []),
        *(f"dropped: {field}" for field in manifests.dropped()),
        *(f"assumed: {assumption}" for assumption in dict.fromkeys(draft.assumptions)),
        *(f"to do: {problem}" for problem in placeholders.placeholders_in(spec)),
        *(f"to do: store the {what} with `pulumi config set --secret {key}`" for key, what in draft.secrets.items()),
        "This defines a new cluster. It adopts nothing of one that runs.",
    ]
    print(*remarks, sep="\n", file=sys.stderr)


class _StackDumper(yaml.SafeDumper):
    """Writes YAML that is easy to edit by hand: no anchors, and multi-line text as a block."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Go's YAML reads more strings as numbers than PyYAML does, so quote anything that looks like a number.
        style = "|" if "\n" in data else '"' if re.fullmatch(r"[-+]?[0-9_]*\.?[0-9][0-9_eEo+-]*", data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_StackDumper.add_representer(str, _StackDumper.represent_str)
_StackDumper.add_representer(Verbatim, _StackDumper.represent_dict)

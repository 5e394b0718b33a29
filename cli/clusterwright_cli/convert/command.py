"""Prints the stack file, and lists on standard error everything that was not converted."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from clusterwright.spec import SpecError, placeholders
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import holds_ciphertext
from clusterwright_cli.convert.addon_folder import AddonFolder
from clusterwright_cli.convert.admission import checked
from clusterwright_cli.convert.cluster import convert_cluster
from clusterwright_cli.convert.draft import pruned
from clusterwright_cli.convert.manifests import Manifests
from clusterwright_cli.convert.yaml_output import as_yaml
from clusterwright_cli.errors import UsageError


def convert_files(
    files: Sequence[Path], cluster: str | None, *, expand: bool = True, addons: Path | None = None
) -> None:
    folder = None if addons is None else AddonFolder(addons)
    try:
        manifests = Manifests(files, os.environ, expand=expand)
        draft = convert_cluster(manifests, cluster, os.environ, folder.in_project if folder else None)
    except SpecError as error:
        raise UsageError(str(error.problems[0])) from None
    block = pruned(draft.spec)
    try:
        spec, plan = checked(draft)
    except SpecError as error:
        raise UsageError(
            f"These manifests describe what cannot be built; correct them. There would be {error}"
        ) from None

    if holds_ciphertext(block):
        raise UsageError(
            "Pulumi would take a map whose only key is `secure` for a secret. Add another label or tag to it."
        )

    named = {key for _, key in spec.secret_references()}  # A dropped file needs no secret.
    secrets = {key: what for key, what in draft.secrets.items() if key in named}
    unset = {key: {"secure": placeholders.CIPHERTEXT} for key in secrets}
    stack = {"config": {CONFIG_KEY: block, **unset}}
    written = folder.write(draft.files) if folder else []
    print("# yaml-language-server: $schema=../stack.schema.json")
    sys.stdout.write(as_yaml(stack))
    used = ", ".join(sorted(manifests.variables.used))
    remarks = [
        *([f"filled in from the environment: {used}"] if used else []),
        *written,
        *(f"dropped: {field}" for field in manifests.dropped()),
        *(f"assumed: {assumption}" for assumption in dict.fromkeys(draft.assumptions)),
        *(f"to do: {problem}" for problem in placeholders.placeholders_in(spec)),
        *(f"to do: store the {what} with `pulumi config set --secret {key}`" for key, what in secrets.items()),
        *(f"to do: {task}" for task in dict.fromkeys([*draft.tasks, *plan.warnings])),
        "This defines a new cluster. It adopts nothing of one that runs.",
    ]
    print(*remarks, sep="\n", file=sys.stderr)

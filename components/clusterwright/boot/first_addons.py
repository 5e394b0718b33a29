"""What the first control plane applies: what nodes need to become Ready, and what `up` has no route to apply itself."""

import shlex
from collections.abc import Mapping

from clusterwright.addons.addon import CNI, MANIFESTS, POD_ROLES, Addon, Facts, Manifest
from clusterwright.addons.content import manifests_of
from clusterwright.contract.addons import DownloadPart


def first_manifests(addons: Mapping[str, Addon], facts: Facts, *, restores: bool = False) -> list[Manifest]:
    """The CNI comes first, and the user's own manifests last.

    After a restore, controllers make pods at once, so the pods' roles must be right before they start.
    """
    chosen = [addon for addon in addons.values() if addon.comes_with_cluster or (restores and addon.field == POD_ROLES)]
    chosen.sort(key=lambda addon: (addon.field != CNI, addon.field == MANIFESTS))
    return [part for addon in chosen for part in manifests_of(addon, facts) if part.get("text") != ""]


def download_command(part: DownloadPart) -> str:
    """The machine adapts the manifest itself, once its checksum is verified. It is too large for a boot payload."""
    edits = [";".join(f"s|{pattern}|{replacement}|" for pattern, replacement in part["edits"])] if part["edits"] else []
    return shlex.join(["apply_download", part["url"], part["sha256"], *edits])

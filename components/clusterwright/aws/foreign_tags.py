"""Keeps the AWS provider from removing the tags that other tools put on the cluster's objects."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from clusterwright.aws import marks
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Outputs, Recorded

ROOT_DISK = "rootBlockDevice"


class ForeignTags:
    def __init__(self, region: str, recorded: Recorded, ids: Collection[str], earlier_keys: Collection[str]) -> None:
        """`ids` are the cluster's objects. `earlier_keys` were once in `aws.tags`, and so are never foreign."""
        self._earlier_keys = set(earlier_keys)
        kinds = dict(_tagged_objects(recorded, ids))
        # The state is not enough: under `--refresh` the engine has newer tags than it shows to the program.
        arguments = {"region": region, "kinds": kinds}
        self._live: Mapping[str, list[str]] = call_plugin(marks.TAG_KEYS_FUNCTION, arguments)["keys"] if kinds else {}

    def paths(self, outputs: Outputs, own_keys: Collection[str]) -> list[str]:
        """For `ignore_changes`, on the resource whose recorded outputs these are."""
        disk = outputs.get(ROOT_DISK) or {}
        return [
            *self._paths("tags", outputs.get("id", ""), outputs, own_keys),
            *self._paths(f"{ROOT_DISK}.tags", disk.get("volumeId", ""), disk, own_keys),
        ]

    def _paths(self, prefix: str, key: str, recorded: Mapping[str, Any], own_keys: Collection[str]) -> Iterator[str]:
        for tag in sorted({*self._live.get(key, ()), *(recorded.get("tags") or ())} - {*own_keys, *self._earlier_keys}):
            yield tag_path(tag, prefix)


def tag_path(tag: str, prefix: str = "tags") -> str:
    escaped = tag.replace('"', '\\"')
    return f'{prefix}["{escaped}"]'


def _tagged_objects(recorded: Recorded, ids: Collection[str]) -> Iterator[tuple[str, str]]:
    for token, _, outputs in recorded:
        if (kind := marks.KINDS.get(token)) and kind.tagged and kind is not marks.SECRET and outputs.get("id") in ids:
            yield outputs["id"], kind.name
            if volume := (outputs.get(ROOT_DISK) or {}).get("volumeId"):
                yield volume, "volume"

"""Keeps the AWS provider from removing the tags that other tools put on the cluster's objects."""

from collections.abc import Collection, Iterator, Mapping

from clusterwright.aws import marks
from clusterwright.aws.contract import TAG_KEYS, TagKeysArguments
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import RawOutputs, Recorded

ROOT_DISK = "rootBlockDevice"


class ForeignTags:
    def __init__(
        self,
        region: str,
        recorded: Recorded,
        ids: Collection[str],
        earlier_keys: Collection[str],
        handed_over: Collection[str],
    ) -> None:
        """`ids` are those of the cluster's objects.

        `earlier_keys` were once among the user's tags, so they are not foreign. `handed_over` are foreign in any case.
        """
        self._earlier_keys, self._handed_over = set(earlier_keys), set(handed_over)
        kinds = dict(_tagged_objects(recorded, ids))
        # We ask AWS as well as the state, because under `--refresh` the engine has newer tags than the program can see.
        arguments = TagKeysArguments(region=region, kinds=kinds)
        self._keys_in_aws: Mapping[str, list[str]] = call_plugin(TAG_KEYS, arguments)["keys"] if kinds else {}

    def paths(self, outputs: RawOutputs, own_keys: Collection[str]) -> list[str]:
        """Returns an `ignore_changes` path for each foreign tag on the resource that has these recorded outputs."""
        disk = outputs.get(ROOT_DISK) or {}
        return [
            *self._paths("tags", outputs.get("id", ""), outputs, own_keys),
            *self._paths(f"{ROOT_DISK}.tags", disk.get("volumeId", ""), disk, own_keys),
        ]

    def _paths(self, prefix: str, object_id: str, recorded: RawOutputs, own_keys: Collection[str]) -> Iterator[str]:
        present = {*self._keys_in_aws.get(object_id, ()), *(recorded.get("tags") or ())}
        for tag in sorted(present - ({*own_keys, *self._earlier_keys} - self._handed_over)):
            yield tag_path(tag, prefix)


def tag_path(tag: str, prefix: str = "tags") -> str:
    escaped = tag.replace('"', '\\"')
    return f'{prefix}["{escaped}"]'


def _tagged_objects(recorded: Recorded, ids: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields the id and kind of each of the cluster's objects that takes tags, root disks included."""
    for token, _, outputs in recorded:
        if (kind := marks.KINDS.get(token)) and kind.tagged and kind is not marks.SECRET and outputs.get("id") in ids:
            yield outputs["id"], kind.name
            if volume := (outputs.get(ROOT_DISK) or {}).get("volumeId"):
                yield volume, "volume"

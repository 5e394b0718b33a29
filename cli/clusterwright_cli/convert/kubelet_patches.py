"""Converts kubeadm's patches of the KubeletConfiguration, which the manifests hold as files."""

import re
from pathlib import PurePosixPath
from typing import Any

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import load_objects
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import Block, Entry, kept
from clusterwright_cli.convert.runtime import drop_if_for_another_runtime

_NAME = re.compile(r"kubeletconfiguration[^.+]*(?:\+(strategic|merge|json))?\.(?:json|yaml)")
# kubeadm fills in these maps. A JSON patch would replace one whole, whereas `kubelet` is merged into it.
_KUBEADMS_MAPS = ("authentication", "authorization", "logging")
_HEADER = ("apiVersion", "kind")


class _InexactError(Exception):
    """A patch cannot be written as `kubelet`. The message says why."""


def read_patches(draft: Draft, group: Group, *, is_pool: bool) -> None:
    """All control planes share their settings, so where the two folders differ, that of joinConfiguration wins."""
    stages = ("join",) if is_pool else ("join", "init")
    stated = [one for stage in stages if (one := group.kubeadm.at(f"{stage}Configuration.patches.directory"))]
    if not stated:
        return
    folder = PurePosixPath(stated[0].peek())
    files = [file for file in kept(draft.offered(group.block, "files")) if PurePosixPath(file.name).parent == folder]
    fields: dict[str, Entry] = {}
    for file in sorted(files, key=lambda file: file.name):  # kubeadm applies them in this order.
        if not (name := _NAME.fullmatch(PurePosixPath(file.name).name)):
            file.source.drop_part("it is written, but not applied as a patch; only the kubelet's are converted")
            continue
        try:
            if group.may_touch(str(folder)):
                raise _InexactError("a command may change the patches")
            patches = _patches_in(file, name[1])
        except _InexactError as error:
            file.source.drop_part(f"it is written, but not applied, as {error}; put its settings in `kubelet`")
            continue
        draft.withdraw(file)
        for key, value in (pair for patch in patches for pair in patch.items() if pair[0] not in _HEADER):
            if key in fields:
                fields[key].value = value if name[1] == "json" else _merged(fields[key].value, value)
                fields[key].more_sources.append(file.source)
            else:
                fields[key] = draft.offer(group.block, "kubelet", key, value, file.source, is_part=True)
    for field in fields.values():
        drop_if_for_another_runtime(group, field, field.value)
    for one in stated if fields else ():
        if PurePosixPath(one.peek()) == folder:
            one.take()


def _patches_in(file: Entry, kind: str | None) -> list[Block]:
    if not isinstance(content := file.value["content"], str):
        raise _InexactError("its content is in a Secret")
    try:
        documents = [document for document in load_objects(content, file.name) if document is not None]
    except SpecError:  # Its message could quote the file.
        raise _InexactError("it is not valid YAML") from None
    patches: list[Any] = [*map(_from_operations, documents)] if kind == "json" else documents
    if not all(isinstance(patch, dict) and _only_sets(patch) for patch in patches):
        raise _InexactError("it does more than set fields")
    return patches


def _from_operations(operations: Any) -> Block | None:
    """Returns the fields that a JSON patch sets, or None if it does anything else."""
    if not isinstance(operations, list):
        return None
    fields = {}
    for operation in operations:
        if not (isinstance(operation, dict) and operation.get("op") in ("add", "replace")):
            return None
        if not (path := re.fullmatch(r"/(\w+)", str(operation.get("path")))) or path[1] in _KUBEADMS_MAPS:
            return None
        fields[path[1]] = operation.get("value")
    return fields


def _only_sets(value: Any) -> bool:
    """A null removes a field, and a key that begins with `$` is a directive."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and key[:1] != "$" and _only_sets(item) for key, item in value.items())
    return all(map(_only_sets, value)) if isinstance(value, list) else value is not None


def _merged(base: Any, top: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(top, dict)):
        return top
    return base | {key: _merged(base.get(key), value) for key, value in top.items()}

"""Edits the spec in one of our example stack files, and keeps its comments.

A key is named by its path in the spec, as in `pools.general.count`. It must begin a line, and must exist.
"""

import json
import re

import yaml


class CommentedSpec:
    def __init__(self, text: str) -> None:
        self._lines = text.splitlines()

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def keys(self, path: str) -> list[str]:
        return [key.value for key, _ in self._entry(path)[1].value]

    def set(self, path: str, value: object, remark: str = "") -> None:
        lines, indent = self._place(path)
        self._lines[lines] = [indent + _line(path.rpartition(".")[2], value, remark)]

    def add_after(self, path: str, key: str, value: object, remark: str) -> None:
        lines, indent = self._place(path)
        self._lines.insert(lines.stop, indent + _line(key, value, remark))

    def comment_out(self, path: str, reason: str) -> None:
        lines, indent = self._place(path)
        self._lines[lines] = [f"{indent}# {line.removeprefix(indent)}" for line in [reason, *self._lines[lines]]]

    def uncomment(self, *keys: str) -> None:
        """Removes the # from every line that is `#key:`, however deep."""
        self._lines = [re.sub(rf"^( *)#(?=(?:{'|'.join(keys)}):)", r"\1", line) for line in self._lines]

    def _entry(self, path: str) -> tuple[yaml.Node, yaml.Node]:
        value = yaml.compose(str(self), yaml.SafeLoader)
        assert value
        for name in ("config", "clusterwright:cluster", *path.split(".")):
            key, value = {entry[0].value: entry for entry in value.value}[name]
        return key, value

    def _place(self, path: str) -> tuple[slice, str]:
        key, last = self._entry(path)
        # A block ends only where the next key begins, which is past that key's comments. So go by its last value.
        while isinstance(last, yaml.CollectionNode) and not last.flow_style:
            last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
        return slice(key.start_mark.line, last.end_mark.line + 1), " " * key.start_mark.column


def _line(key: str, value: object, remark: str) -> str:
    is_plain = isinstance(value, str) and re.fullmatch(r"[\w.-]+", value) and yaml.safe_load(value) == value
    return f"{key}: {value if is_plain else json.dumps(value)}" + (f"  # {remark}" if remark else "")

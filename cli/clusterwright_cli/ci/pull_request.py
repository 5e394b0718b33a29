"""Decides which stacks of a pull request get a preview, and what each preview takes from the pull request.

A preview runs with the cluster's secrets, and nobody has reviewed the pull request yet. So the code, the secrets
provider and every other key come from the default branch. Only the spec, and copies of the files that it names,
come from the pull request.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import LARGEST_FILE
from clusterwright_cli.ci.spec_edit import objections_to
from clusterwright_cli.ci.stack_text import StackText
from clusterwright_cli.git import Entry, Git, Tree

STACK_FILE = re.compile(r"stacks/Pulumi\.(\w[\w.-]*)\.yaml", re.ASCII)
# The pull request's files are copied into this folder under generated names. At its original path, a new file might be
# read as some tool's configuration.
COPIES = ".pull-request"
_DATA_FILE = re.compile(r"(\w[\w .+-]*/)*\w[\w .+-]*\.(yaml|yml|json)", re.ASCII)
_CONFIGURATION = re.compile(r"(venv|plugins)/.*|(.*/)?Pulumi[^/]*|(clouds|clouds-public|secure)\.\w+")
_UNUSED = re.compile(r"(?s).*\.md|stack\.schema\.json")  # No preview reads these files, so changes to them are ignored.


@dataclass(frozen=True)
class Preview:
    stack_file: str
    text: str
    copies: Mapping[str, Entry]  # by the path that each is written to


@dataclass(frozen=True)
class Verdict:
    previews: Mapping[str, Preview] = field(default_factory=dict)  # by stack
    objections: list[str] = field(default_factory=list)  # why a stack, or every stack, gets no preview


def judge(git: Git, commit: str) -> Verdict:
    """Compares HEAD, which must be the default branch, with the result of merging `commit` into it."""
    if not git.has_commit(commit):
        return Verdict(objections=[f"{commit} is on no branch of this repository any more"])
    if (merged := git.merged_tree(commit)) is None:
        return Verdict(objections=["the pull request conflicts with the default branch; resolve that first"])
    return _Comparison(git, git.tree("HEAD"), merged).verdict()


class _Comparison:
    def __init__(self, git: Git, trusted: Tree, merged: Tree) -> None:
        self._trusted, self._merged = trusted, merged
        self._changed = {path for path in trusted.keys() | merged.keys() if trusted.get(path) != merged.get(path)}
        self._old, self._new = _stacks(git, trusted, is_older=True), _stacks(git, merged, is_older=False)
        self._known_data = {path for stack in self._old.values() for path in _paths(stack)}

    def verdict(self) -> Verdict:
        new_data = {path for stack in self._new.values() for path in _paths(stack)}
        objections = [
            f"{path!a} changes, and is neither a stack file nor data that one names"
            for path in sorted(self._changed)
            if not (STACK_FILE.fullmatch(path) or _UNUSED.fullmatch(path))
            and not (path in self._known_data or (path in new_data and self._may_become_data(path)))
        ]
        changes_other_files = bool(objections)
        previews = {}
        for path, new in sorted(self._new.items()):
            old = self._old.get(path)
            if not self._changed & {path, *_paths(new)}:
                continue
            if stack_objections := list(self._objections(path, old, new)):
                objections += [f"{path}: {objection}" for objection in stack_objections]
            elif old and new and not changes_other_files:
                previews[STACK_FILE.sub(r"\1", path)] = self._preview(path, old, new)
        return Verdict(previews, objections)

    def _may_become_data(self, path: str) -> bool:
        """Whether a file that a spec newly names may be treated as data.

        If the default branch already has the file for another purpose, a pull request cannot both name it and change
        it.
        """
        return _looks_like_data(path) and not (path in self._trusted and path in self._changed)

    def _objections(self, path: str, old: StackText | None, new: StackText | None) -> Iterator[str]:
        if new is None:
            yield "it is not a valid stack file; `clusterwright validate` says why"
        elif path not in self._trusted:
            yield "the stack is new, so the default branch does not say where its secrets are kept"
        elif old is None:
            yield "it is not valid on the default branch, so the two cannot be compared"
        else:
            yield from _changes_beside_the_spec(old, new)
            yield from objections_to(old.spec, new.spec)
            for name, data_path in self._files_to_copy(old, new).items():
                is_data = data_path in self._known_data or self._may_become_data(data_path)
                if not (is_data and _is_readable(self._merged.get(data_path))):
                    yield f"{name!a} is not a plain YAML or JSON file of this repository, of at most 4 MiB"

    def _files_to_copy(self, old: StackText, new: StackText) -> dict[str, str]:
        """Maps each file name, as the spec spells it, to the path to copy from the pull request.

        A file that the default branch's spec already names, and that is unchanged, is not copied.
        """
        paths = {name: posixpath.normpath(name) for name in new.named_files()}
        known = set(old.named_files())
        return {name: path for name, path in paths.items() if name not in known or path in self._changed}

    def _preview(self, path: str, old: StackText, new: StackText) -> Preview:
        entries = {name: self._merged[data_path] for name, data_path in self._files_to_copy(old, new).items()}
        moved = {name: f"{COPIES}/{entry.id}" for name, entry in entries.items()}
        return Preview(path, old.with_spec_of(new, moved), {moved[name]: entry for name, entry in entries.items()})


def _stacks(git: Git, tree: Tree, *, is_older: bool) -> dict[str, StackText | None]:
    """Returns every stack file of the tree by path, with None for a file that is not valid."""

    def read(path: str, entry: Entry) -> StackText | None:
        try:
            return StackText.read(git.content(entry), path, is_older=is_older) if _is_readable(entry) else None
        except SpecError:
            return None

    return {path: read(path, entry) for path, entry in tree.items() if STACK_FILE.fullmatch(path)}


def _is_readable(entry: Entry | None) -> bool:
    return entry is not None and entry.is_plain_file and entry.size <= LARGEST_FILE


def _looks_like_data(path: str) -> bool:
    return bool(_DATA_FILE.fullmatch(path)) and not _CONFIGURATION.fullmatch(path)


def _paths(stack: StackText | None) -> set[str]:
    return {posixpath.normpath(name) for name in stack.named_files()} if stack else set()


def _changes_beside_the_spec(old: StackText, new: StackText) -> Iterator[str]:
    """Yields an objection for each key outside the spec that changes.

    An encrypted value may be removed, but not added or changed: the new value could be another key's ciphertext, moved
    to where a preview would reveal it. Removing an `aws:*` key is never allowed, as it can change whose credentials
    are used.
    """
    kept = {key: value for key, value in old.config.items() if key in new.config or not _is_removable(key, value)}
    for before, after in ((old.top, new.top), (kept, new.config)):
        for key in {**before, **after}:
            if key not in before or key not in after or before[key] != after[key]:
                yield f"{key!a} changes, and only the spec is taken from a pull request"


def _is_removable(key: object, value: object) -> bool:
    return isinstance(value, dict) and list(value) == ["secure"] and not str(key).startswith("aws:")

"""Reads commits straight from git's object store, so that no file of a pull request has to be checked out."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from clusterwright_provider.base.progress import Failure

_TIMEOUT_SECONDS = 120
_PLAIN_FILE_MODES = ("100644", "100755")  # The other modes are symlinks and submodules.


@dataclass(frozen=True)
class Entry:
    mode: str
    id: str
    size: int

    @property
    def is_plain_file(self) -> bool:
        return self.mode in _PLAIN_FILE_MODES


Tree = Mapping[str, Entry]  # by path


@dataclass(frozen=True)
class Git:
    folder: Path

    def has_commit(self, commit: str) -> bool:
        return self._run("cat-file", "-e", f"{commit}^{{commit}}", may_fail=True).returncode == 0

    def tree(self, name: str) -> Tree:
        entries = {}
        for line in self._run("ls-tree", "-r", "-l", "-z", "--full-tree", name).stdout.split(b"\0")[:-1]:
            details, _, path = line.partition(b"\t")
            mode, _, key, size = details.decode().split()
            entries[os.fsdecode(path)] = Entry(mode, key, int(size) if size.isdecimal() else 0)
        return entries

    def merged_tree(self, commit: str) -> Tree | None:
        """Returns the tree that merging `commit` into HEAD would give, or None if the two conflict."""
        result = self._run("merge-tree", "--write-tree", "--no-messages", "HEAD", commit, may_fail=True)
        tree = re.match(rb"[0-9a-f]{40,64}\n", result.stdout)
        if not tree:
            raise Failure(
                f"git cannot merge {commit}: {_first_line(result.stderr)}. "
                "Use git 2.38 or later, and check out the whole history with `fetch-depth: 0`."
            )
        return None if result.returncode else self.tree(tree[0].decode().strip())

    def content(self, entry: Entry) -> bytes:
        return self._run("cat-file", "blob", entry.id).stdout

    def is_committed(self, path: str) -> bool:
        """Whether the file is identical to its version in HEAD, so that git could restore it."""
        committed = self._run("rev-parse", "--verify", "--quiet", f"HEAD:./{path}", may_fail=True)
        return committed.returncode == 0 and committed.stdout == self._run("hash-object", "--", path).stdout

    def _run(self, *arguments: str, may_fail: bool = False) -> subprocess.CompletedProcess[bytes]:
        try:
            result = subprocess.run(
                ["git", *arguments], cwd=self.folder, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False
            )
        except OSError as error:
            raise Failure(f"Cannot run git: {error.strerror}. Install git 2.38 or later.") from None
        except subprocess.TimeoutExpired:
            raise Failure(
                f"`git {arguments[0]}` did not finish in {_TIMEOUT_SECONDS} seconds. Run this again."
            ) from None
        if result.returncode and not may_fail:
            raise Failure(
                f"`git {arguments[0]}` failed: {_first_line(result.stderr)}. Run this in the repository's root."
            )
        return result


def _first_line(output: bytes) -> str:
    return output.decode(errors="replace").partition("\n")[0]

"""Drops the commands, files and flags that need something which was dropped, and then whatever needs those.

Cluster API goes on when a command fails. Here that stops the boot, so a command must not outlive what it uses.
"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright_cli.convert import lacks, mounts, shell
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import Entry, kept
from clusterwright_cli.convert.flags import COMPONENT_KEYS, drop_flags_without_their_files
from clusterwright_cli.convert.lacks import Lack

_PHASES = ("preKubeadm", "postKubeadm")
# Every image has these, so a command that reads one works whether or not the manifests' change to it is made.
_IN_EVERY_IMAGE = re.compile(
    r"/dev/.*|/proc/.*|/sys/.*|/etc/(hosts|hostname|fstab|environment|resolv\.conf|sysctl\.conf)"
)
_COMMON_FOLDERS = ("", "etc", "opt", "tmp", "run", "root", "var", "bin", "sbin", "system", "kubernetes")
_GLOB = re.compile(r"(?<![\w./-])/[\w./-]*\*[\w./*-]*")


class Needs:
    def __init__(self, draft: Draft, name: str, group: Group) -> None:
        self._draft, self._name, self._group = draft, name, group
        self._files = draft.offered(group.block, "files")
        self._commands = draft.offered(group.block, *_PHASES)
        self._never_run = [command.peek() for command in group.kubeadm.at("bootCommands").each()]

    def drop_unmet(self) -> None:
        before = None
        while before != (before := len(kept([*self._files, *self._commands]))):
            for lack in list(self._lacks()):
                self._drop_what_needs(lack)
            self._drop_commands_on_nothing()
            self._drop_half_statements()
        flags, volumes = self._draft.offered(self._group.block, "kubeletArgs", "kubelet"), []
        written = {file.name for file in kept(self._files)}
        if self._name == CONTROL_PLANE:
            flags += self._draft.offered(self._draft.spec["kubernetes"], *COMPONENT_KEYS)
            volumes = self._draft.offered(self._draft.spec["kubernetes"], "mounts")
            mounts.drop_those_without_their_files(volumes, written, self._lost_paths())
        drop_flags_without_their_files(
            flags,
            volumes,
            written,
            self._lost_paths(),
            self._code(),
            has_stock_image=self._group.has_stock_image,
        )

    def doubts(self) -> Iterator[str]:
        """Yields a task for each kept command that may need something dropped, though it does not name it outright."""
        points = [mount.each()[1].peek() for mount in self._group.kubeadm.at("mounts").each() if len(mount.each()) > 1]
        disks = [disk.name for disk in kept(self._draft.offered(self._group.block["machine"], "dataDisks"))]
        hints = {
            lacks.word(at): f"the mount {at}" for at in points if at.startswith("/") and at.rstrip("/") not in disks
        }
        for path in sorted(self._lost_paths()):
            folder = PurePosixPath(path).parent
            # A folder's name is often that of the program which reads it, as with /etc/netplan.
            if (program := folder.name.removesuffix(".d").removesuffix(".service")) not in _COMMON_FOLDERS:
                hints[rf"{lacks.word(str(folder))}(?!/\w)|{lacks.word(program)}(?!/)"] = path
        for phase in _PHASES:
            field = f"{group_field(self._name)}.{phase}"
            commands = self._draft.offered(self._group.block, phase)
            for index, command in enumerate(kept(commands)):
                if re.fullmatch(r"mkdir -p [^;&|]*", command.value):
                    continue
                if hint := next((what for pattern, what in hints.items() if re.search(pattern, command.value)), None):
                    yield f"{field}[{index}]: may need {hint}, which was dropped; check it, as a failure stops the boot"
            if 0 < len(kept(commands)) < len(commands):
                yield f"{field}: some of its commands were dropped; check that the rest still make sense"

    def _dropped_commands(self) -> list[str]:
        return [*self._never_run, *(command.value for command in self._commands if command.reason)]

    def _code(self) -> str:
        scripts = [_text(file) for file in kept(self._files) if _is_code(file)]
        return "\n".join([*(command.value for command in kept(self._commands)), *scripts])

    def _lost_paths(self) -> set[str]:
        lost = {file.name for file in self._files}
        lost.update(*(shell.overwritten_by(text) | shell.appended_by(text) for text in self._dropped_commands()))
        lost.difference_update(
            (file.name for file in kept(self._files)),
            *(shell.overwritten_by(command.value) for command in kept(self._commands)),
        )
        return {path for path in lost if path.startswith("/") and not _IN_EVERY_IMAGE.fullmatch(path)}

    def _lacks(self) -> Iterator[Lack]:
        code = self._code()
        yield from (lack for lack in self._group.lacks if not (lack.supplied_by and re.search(lack.supplied_by, code)))
        for path in sorted(self._lost_paths()):
            yield from lacks.file(path)
        unset = set[str]().union(*map(shell.assigned_by, self._dropped_commands())) - shell.assigned_by(code)
        yield from map(lacks.variable, sorted(unset - {"PATH", "HOME"}))

    def _drop_what_needs(self, lack: Lack) -> None:
        reason, scripts = f"it needs {lack.what}", []
        for file in kept(self._files):
            content = shell.without_comments(_text(file)) if lack.in_any_file or _is_code(file) else ""
            if lack.only_before_kubeadm:  # The script stays, because it would work later on.
                scripts += [lacks.word(file.name)] if lack.is_needed_by(content) else []
            elif lack.is_needed_by(content) or (file.name.startswith("/home/") and lack.is_needed_by(file.name)):
                file.drop(reason)
        for command in kept(self._commands):
            if command.key == "preKubeadm" or not lack.only_before_kubeadm:
                text = shell.without_comments(command.value)
                if lack.is_needed_by(text) or any(re.search(script, text) for script in scripts):
                    command.drop(reason)

    def _drop_commands_on_nothing(self) -> None:
        """Drops a command whose wildcard only dropped files match, or that empties a file for a dropped one to fill."""
        lost, written = self._lost_paths(), [file.name for file in kept(self._files)]
        unfilled = set[str]().union(*map(shell.appended_by, self._dropped_commands()))
        for command in kept(self._commands):
            for glob in _GLOB.findall(command.value):
                paths = sorted(path for path in lost if fnmatchcase(path, glob))
                if paths and not any(fnmatchcase(path, glob) for path in written):
                    command.drop(f"it needs {paths[0]}, which is not written")
            for path in sorted(shell.overwritten_by(command.value) & unfilled):
                if not path.startswith("/dev/"):
                    command.drop(f"it empties {path}, which a dropped command would have filled")

    def _drop_half_statements(self) -> None:
        for phase in _PHASES:
            commands = self._draft.offered(self._group.block, phase)
            for statement in shell.statements([command.value for command in commands]):
                if any(command.reason for command in commands[statement]):
                    for command in commands[statement]:
                        command.drop("it forms one statement with a command that is dropped")


def _text(file: Entry) -> str:
    return content if isinstance(content := file.value["content"], str) else ""


def _is_code(file: Entry) -> bool:
    return _text(file).startswith("#!") or file.name.endswith(".sh") or "/systemd/system/" in file.name

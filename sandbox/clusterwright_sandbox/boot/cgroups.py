"""The machines' control groups. They are the only kernel objects that remain after the machines' processes exit."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")
_PREFIX = "clusterwright-"
_EXIT_SECONDS = 30


@dataclass(frozen=True)
class Hierarchy:
    name: str  # the folder under /sys/fs/cgroup, or "." on a host that has only cgroup v2
    type: str
    options: str
    parent: Path


def hierarchies() -> list[Hierarchy]:
    own = {line.split(":")[1]: line.split(":", 2)[2] for line in Path("/proc/self/cgroup").read_text().splitlines()}
    found = []
    for _, place, kind, options, *_ in map(str.split, Path("/proc/self/mounts").read_text().splitlines()):
        if kind not in ("cgroup", "cgroup2") or not Path(place).is_relative_to(_ROOT):
            continue
        name, flags = str(Path(place).relative_to(_ROOT)), set(options.split(","))
        # Use the root group. In v2, no other group can delegate controllers while it holds processes.
        if kind == "cgroup2":
            found.append(Hierarchy(name, kind, "rw", Path(place)))
        elif controllers := next((key for key in own if key and flags.issuperset(key.split(","))), None):
            inside = Path(place + own[controllers])
            found.append(Hierarchy(name, kind, controllers, inside if inside.is_dir() else Path(place)))
    return found


class Cgroups:
    def __init__(self, owner: int) -> None:
        """`owner` is a process id. Once that process has exited, any sandbox may remove these groups."""
        self.hierarchies, self._name = hierarchies(), f"{_PREFIX}{owner}"

    def make(self, machine: str) -> list[Path]:
        """Creates a machine's groups, and returns their `cgroup.procs` files, where a process writes its id to join."""
        made = []
        for hierarchy in self.hierarchies:
            ours = hierarchy.parent / self._name
            for folder in (ours, ours / machine):
                folder.mkdir(exist_ok=True)
                for setting in ("cpuset.cpus", "cpuset.mems") if "cpuset" in hierarchy.options else ():
                    (folder / setting).write_text((folder.parent / setting).read_text())
            if hierarchy.name == ".":
                offered = (ours / "cgroup.controllers").read_text().split()
                (ours / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))
            made.append(ours / machine / "cgroup.procs")
        return made

    def remove(self) -> None:
        """Removes our groups, and any that a killed sandbox left. The kernel refuses to remove a group in use."""
        deadline = time.monotonic() + _EXIT_SECONDS
        while True:
            for group in (group for hierarchy in self.hierarchies for group in hierarchy.parent.glob(f"{_PREFIX}*")):
                owner = group.name.removeprefix(_PREFIX)
                if group.name == self._name or (owner.isdecimal() and not Path("/proc", owner).exists()):
                    for folder, _, _ in os.walk(group, topdown=False):
                        with suppress(OSError):
                            Path(folder).rmdir()
            if time.monotonic() > deadline or not any((h.parent / self._name).exists() for h in self.hierarchies):
                return
            time.sleep(0.2)

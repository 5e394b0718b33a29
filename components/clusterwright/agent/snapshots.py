"""How snapshots are named, described and thinned out. Users' buckets hold these forms, so they must stay readable."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import NotRequired, TypedDict

FORMAT = 1
SCHEDULED, MANUAL, BEFORE_ROLL, BEFORE_RESTORE = "scheduled", "manual", "before-roll", "before-restore"
NAME = re.compile(r"[0-9]{8}T[0-9]{6}Z-[a-z]+(?:-[a-z]+)*")
# A snapshot is two objects. Its description is written last, and it counts only once that exists.
DATA, DESCRIPTION = ".db.gz.age", ".json"
LONGEST_UPLOAD = timedelta(hours=1)


class Description(TypedDict):
    format: int
    clusterId: str
    kubernetes: str  # the newest version among the control planes
    revision: int  # of etcd, just before the snapshot
    bytes: int  # this and the digest are of the snapshot as etcd gave it
    sha256: str
    nodes: dict[str, str]  # the pod range of each
    secretKeys: NotRequired[list[int]]  # the revisions of the keys that its Secrets may be under


def folder_of(prefix: str, cluster_id: str) -> str:
    return f"{prefix}{cluster_id}/snapshots/"


def name_at(moment: datetime, reason: str) -> str:
    return f"{moment:%Y%m%dT%H%M%SZ}-{reason}"


def taken_at(name: str) -> datetime:
    return datetime.strptime(name[:15], "%Y%m%dT%H%M%S").replace(tzinfo=UTC)


def name_in(file: str) -> str:
    """Returns the snapshot that a file in the folder belongs to, or nothing if someone else has put it there."""
    name = file.partition(".")[0]
    try:
        return name if NAME.fullmatch(name) and file[len(name) :] in (DATA, DESCRIPTION) and taken_at(name) else ""
    except ValueError:
        return ""


def complete(files: Collection[str]) -> list[str]:
    """Returns the snapshots that count, the oldest first."""
    return sorted(
        {name for name in map(name_in, files) if name and name + DATA in files and name + DESCRIPTION in files}
    )


def expired(files: Collection[str], keep: timedelta, now: datetime) -> list[str]:
    """Returns the files to delete. A description comes before its data, so no half-deleted snapshot counts."""
    whole = complete(files)
    # A restore needs its snapshot after it has taken the last one, and may be tried again with another.
    if any(name.endswith(BEFORE_RESTORE) and now - taken_at(name) < timedelta(days=1) for name in whole):
        return []
    # Ages count from the newest snapshot, so that a long run of failures does not use up the earlier ones.
    newest = min([now, *map(taken_at, whole[-1:])])
    kept = {name for name in whole if newest - taken_at(name) <= keep}
    parts = set(map(name_in, files)) - {"", *whole}
    kept |= {name for name in parts if now - taken_at(name) <= LONGEST_UPLOAD}
    return sorted((file for file in files if (name := name_in(file)) and name not in kept), reverse=True)

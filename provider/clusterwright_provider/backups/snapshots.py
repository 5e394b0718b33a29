"""Lists a cluster's snapshots, and checks one as a restore would read it."""

import hashlib
import json
import re
import time
import zlib
from collections.abc import Callable
from typing import Any, cast

import pyrage

from clusterwright.agent import snapshots
from clusterwright.agent.snapshots import BEFORE_RESTORE, DATA, DESCRIPTION, Description
from clusterwright.layout.names import listed
from clusterwright.spec.backup import LATEST
from clusterwright_provider.backups.bucket import BackupBucket
from clusterwright_provider.base.progress import Failure, Progress

_LARGEST_DESCRIPTION, _PIECE_BYTES = 4 * 1024 * 1024, 1024 * 1024
_CHOOSE_ANOTHER = "Choose another from `clusterwright backup list`."


class Snapshots:
    def __init__(self, bucket: BackupBucket, cluster_id: str) -> None:
        self._bucket, self._id, self._folder = bucket, cluster_id, snapshots.folder_of("", cluster_id)

    def sizes(self) -> dict[str, int]:
        """Returns the stored size of each snapshot that counts, the oldest first."""
        files = self._bucket.sizes(self._folder)
        return {name: files[name + DATA] for name in snapshots.complete(files)}

    def resolve(self, asked: str) -> str:
        """`latest` passes over a snapshot that a restore has taken, as that holds what was to be undone."""
        names = list(self.sizes())
        candidates = [n for n in names if not n.endswith(BEFORE_RESTORE)] if asked == LATEST else {asked} & {*names}
        if candidates:
            return max(candidates)
        place = f"{self._bucket}{self._folder}"
        if not names:
            raise Failure(f"There is no snapshot in {place}. Check backup.bucket, and the cluster's id.")
        raise Failure(f"There is no snapshot {asked} in {place}. The newest are {listed(names[::-1][:3])}.")

    def describe(self, name: str) -> Description:
        text = self._bucket.stream(self._folder + name + DESCRIPTION, lambda body: body.read(_LARGEST_DESCRIPTION))
        try:
            if (stated := json.loads(text)["format"]) > snapshots.FORMAT:
                raise Failure(f"The snapshot {name} has format {stated}, of a newer Clusterwright. Upgrade this one.")
            description = _checked(text)
        except (ValueError, LookupError, TypeError):
            raise Failure(f"The snapshot {name} is damaged: its description is unreadable. {_CHOOSE_ANOTHER}") from None
        if description["clusterId"] != self._id:
            raise Failure(f"The snapshot {name} is not of cluster {self._id}. {_CHOOSE_ANOTHER}")
        return description

    def presigned_url(self, name: str, seconds: int) -> str:
        return self._bucket.presigned_url(self._folder + name + DATA, seconds)

    def verify(self, name: str, identity: str, progress: Progress) -> Description:
        """Downloads, decrypts and unpacks the snapshot as a stream, and compares it with its description."""
        description = self.describe(name)

        def show(size: int) -> None:
            progress.stop_if_cancelled()
            progress.status(f"checking the snapshot {name} ({100 * size // max(description['bytes'], 1)}%)")

        def check(body: Any) -> None:
            source, sink = _Source(body), _Sink(show)
            try:
                pyrage.decrypt_io(source, sink, [pyrage.x25519.Identity.from_str(identity)])
            except Exception as error:
                progress.stop_if_cancelled()
                if source.error:
                    raise source.error from None
                cause = f"it does not decrypt with the cluster's key ({error})"
            else:
                cause = "" if sink.digest.hexdigest() == description["sha256"] else "it does not match its checksum"
            if cause:
                raise Failure(f"The snapshot {name} is damaged: {cause}. {_CHOOSE_ANOTHER}")

        show(0)
        self._bucket.stream(self._folder + name + DATA, check)
        return description


def _checked(text: bytes) -> Description:
    """Some of these values end up in a machine's commands, and whoever may write to the bucket can choose them."""
    found = json.loads(text)
    patterns = {"sha256": "[0-9a-f]{64}", "kubernetes": r"1\.[0-9]+\.[\w.+-]+", "clusterId": r"\w+"}
    is_valid = all(re.fullmatch(pattern, found[key]) for key, pattern in patterns.items())
    if not (is_valid and all(isinstance(found[key], int) for key in ("revision", "bytes"))):
        raise ValueError
    return cast(Description, {**found, "nodes": dict(found["nodes"])})


class _Source:
    """Keeps a download's error, which pyrage would report as damage."""

    def __init__(self, body: Any) -> None:
        self._body = body
        self.error: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return bytes(self._body.read(size))
        except Exception as error:
            self.error = error
            raise


class _Sink:
    def __init__(self, show: Callable[[int], None]) -> None:
        self.digest, self._gzip, self._show = hashlib.sha256(), zlib.decompressobj(wbits=31), show
        self._size, self._shown_at = 0, time.monotonic()

    def write(self, data: bytes) -> int:
        rest = data
        while piece := self._gzip.decompress(rest, _PIECE_BYTES):  # etcd's free pages unpack a thousandfold.
            self.digest.update(piece)
            self._size, rest = self._size + len(piece), self._gzip.unconsumed_tail
        if time.monotonic() > self._shown_at + 2:
            self._shown_at = time.monotonic()
            self._show(self._size)
        return len(data)

    def flush(self) -> None:
        pass

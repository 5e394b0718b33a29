"""Takes one snapshot and stores it, and removes the old ones. Nothing is written to the machine's disks."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from . import snapshots
from .encryption import encrypted
from .etcd import Etcd
from .kubernetes import Item
from .s3 import Bucket
from .secret_keys import FILE, keys_in
from .settings import Settings, Trouble
from .snapshots import DATA, DESCRIPTION, LONGEST_UPLOAD, Description


def store_snapshot(settings: Settings, reason: str, etcd: Etcd, nodes: Iterable[Item], age: str, bucket: Bucket) -> str:
    """Returns the snapshot's name."""
    ranges, version = _describe(nodes)
    # Every machine has a key before any writes with it, and until no Secret is under it.
    secret_keys = list(keys_in(Path(FILE)))
    revision, began, digest, size = etcd.revision(), datetime.now(UTC), hashlib.sha256(), 0
    folder, name = _folder(settings), snapshots.name_at(began, reason)

    def measured() -> Iterator[bytes]:
        nonlocal size
        for piece in etcd.snapshot():
            # etcd cannot reuse its freed pages while a snapshot is being read.
            if datetime.now(UTC) - began > LONGEST_UPLOAD:
                raise Trouble("the upload took over an hour")
            digest.update(piece)
            size += len(piece)
            yield piece

    with closing(encrypted(measured(), age, settings["recipient"])) as parts:
        sent = bucket.upload(folder + name + DATA, parts)
    if dict(bucket.sizes(folder)).get(name + DATA) != sent:
        raise Trouble(f"the store does not list {name} with the {sent} bytes that were sent")
    description = Description(
        format=snapshots.FORMAT,
        clusterId=settings["clusterId"],
        kubernetes=version,
        revision=revision,
        bytes=size,
        sha256=digest.hexdigest(),
        nodes=ranges,
        secretKeys=secret_keys,
    )
    bucket.call("PUT", folder + name + DESCRIPTION, json.dumps(description).encode())
    return name


def remove_old(settings: Settings, bucket: Bucket) -> None:
    folder, now = _folder(settings), datetime.now(UTC)
    for file in snapshots.expired(dict(bucket.sizes(folder)), timedelta(seconds=settings["keepSeconds"]), now):
        bucket.call("DELETE", folder + file)
    # A machine that dies in an upload leaves its parts, which no listing of objects shows.
    try:
        for file, upload in bucket.unfinished_uploads(folder):
            if (name := snapshots.name_in(file)) and now - snapshots.taken_at(name) > LONGEST_UPLOAD:
                bucket.call("DELETE", folder + file, uploadId=upload)
    except Trouble as trouble:  # Not every key may do this, and backups work without it.
        logging.info("Unfinished uploads stay: %s.", trouble)


def _folder(settings: Settings) -> str:
    return snapshots.folder_of(settings["location"]["prefix"], settings["clusterId"])


def _describe(nodes: Iterable[Item]) -> tuple[dict[str, str], str]:
    ranges, versions = {}, []
    for node in nodes:
        ranges[node["metadata"]["name"]] = node["spec"].get("podCIDR", "")
        if "node-role.kubernetes.io/control-plane" in node["metadata"].get("labels", {}):
            versions.append(node["status"]["nodeInfo"]["kubeletVersion"].removeprefix("v"))
    return ranges, max(versions, key=lambda version: int(version.split(".")[1]))

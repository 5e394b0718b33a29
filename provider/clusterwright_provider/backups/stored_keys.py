"""The cluster's keys, stored beside its snapshots under a passphrase. `age --decrypt` opens the file."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import cast

import pyrage

from clusterwright.agent.snapshots import FORMAT
from clusterwright.contract.backups import Origin, StoredKeys
from clusterwright_provider.backups.bucket import BackupBucket, NoSuchObject
from clusterwright_provider.base.progress import Failure

FILE = "keys.json.age"
_LARGEST_FILE = 1024 * 1024


def write_keys(bucket: BackupBucket, origin: Origin, files: Mapping[str, str], passphrase: str) -> None:
    text = json.dumps(StoredKeys(format=FORMAT, **origin, files=files), indent=1)
    bucket.write(f"{origin['scope']['clusterId']}/{FILE}", pyrage.passphrase.encrypt(text.encode(), passphrase.strip()))


def has_keys(bucket: BackupBucket, cluster_id: str) -> bool:
    return FILE in bucket.sizes(f"{cluster_id}/")


def read_keys(bucket: BackupBucket, cluster_id: str, passphrase: str) -> StoredKeys:
    place = f"{bucket}{cluster_id}/{FILE}"
    try:
        sealed = bucket.stream(f"{cluster_id}/{FILE}", lambda body: bytes(body.read(_LARGEST_FILE)))
        keys = cast(StoredKeys, json.loads(_opened(sealed, passphrase.strip())))
    except NoSuchObject:
        raise Failure(
            f"There is no {place}. Check the cluster's id and backup.bucket. A cluster that had no "
            "backup.passphrase can be restored only with its Pulumi state."
        ) from None
    except pyrage.DecryptError as error:
        raise Failure(
            f"backup.passphrase does not open {place} ({error}). Set its secret to the passphrase that cluster "
            f"{cluster_id} had last. If it is that already, the file is damaged."
        ) from None
    if keys["format"] > FORMAT:
        raise Failure(f"{place} has format {keys['format']}, of a newer Clusterwright. Upgrade this one.")
    if keys["scope"]["clusterId"] != cluster_id:
        raise Failure(f"{place} holds the keys of cluster {keys['scope']['clusterId']}. Give that id instead.")
    return keys


@lru_cache(maxsize=1)  # A passphrase takes a second on purpose, and one run needs the keys twice.
def _opened(sealed: bytes, passphrase: str) -> bytes:
    return bytes(pyrage.passphrase.decrypt(sealed, passphrase))

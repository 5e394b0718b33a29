"""The resources that look after backups. Deleting one deletes nothing in the store.

The modules that do the work are imported only when they are needed, because the clients are slow to import.
"""

from collections.abc import Mapping
from contextlib import suppress

from clusterwright.boot.pki import encryption_keys
from clusterwright.contract.backups import (
    FIND_SNAPSHOT,
    KEYS,
    STORE,
    FoundSnapshot,
    KeysInputs,
    KeysWork,
    Origin,
    SnapshotQuestion,
    StoreInputs,
    StoreOutputs,
    StoreWork,
)
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Function, Resource, changed_keys, require
from clusterwright_provider.base.unknown import is_known


class BackupStore(Resource[StoreInputs, StoreOutputs, StoreWork]):
    """Tries a borrowed bucket whenever it or its key is new. No other run depends on the store."""

    contract = STORE
    secrets = ("store",)

    def diff(self, call: Call[StoreWork], olds: StoreOutputs, news: StoreInputs) -> list[str]:
        has_changed = call.work and (not is_known(call.work) or call.work["store"] != olds["store"])
        return changed_keys(olds, news) + (["store"] if has_changed else [])

    def preview(self, call: Call[StoreWork], olds: StoreOutputs | None, news: StoreInputs) -> Mapping[str, object]:
        if news["isBorrowed"] and call.work and is_known(call.work):
            from clusterwright_provider.backups.bucket import BackupBucket

            BackupBucket(call.work["store"]).folders()
        return news

    def apply(self, call: Call[StoreWork], olds: StoreOutputs | None, news: StoreInputs) -> StoreOutputs:
        require(call.work, "store")
        if news["isBorrowed"]:
            from clusterwright_provider.backups.bucket import BackupBucket

            (bucket := BackupBucket(call.work["store"])).folders()
            bucket.require_writable(news["scope"]["clusterId"])
        return {**news, "store": call.work["store"]}


class BackupKeys(Resource[KeysInputs, KeysInputs, KeysWork]):
    """Writes the cluster's keys to the store when they or the passphrase change, or when the file has gone."""

    contract = KEYS

    def diff(self, call: Call[KeysWork], olds: KeysInputs, news: KeysInputs) -> list[str]:
        if (changed := changed_keys(olds, news)) or not (call.work and is_known(call.work) and call.work["looks"]):
            return changed
        from clusterwright_provider.backups.bucket import BackupBucket
        from clusterwright_provider.backups.stored_keys import has_keys

        with suppress(Failure):  # `BackupHealth` reports a store that does not answer.
            return [] if has_keys(BackupBucket(call.work["store"]), news["scope"]["clusterId"]) else ["digest"]
        return []

    def apply(self, call: Call[KeysWork], olds: KeysInputs | None, news: KeysInputs) -> KeysInputs:
        require(work := call.work, "files")
        from clusterwright_provider.backups.bucket import BackupBucket
        from clusterwright_provider.backups.stored_keys import write_keys

        write_keys(BackupBucket(work["store"]), work["origin"], work["files"], work["passphrase"])
        return news


def _find_snapshot(asked: SnapshotQuestion) -> FoundSnapshot:
    from clusterwright_provider.backups.bucket import BackupBucket
    from clusterwright_provider.backups.snapshots import Snapshots
    from clusterwright_provider.backups.stored_keys import read_keys
    from clusterwright_provider.kubernetes.source_cluster import what_still_runs

    bucket, cluster_id = BackupBucket(asked["store"]), asked["clusterId"]
    name = (snapshots := Snapshots(bucket, cluster_id)).resolve(asked["name"])
    url = snapshots.presigned_url(name, int(asked["urlSeconds"]))
    found = FoundSnapshot(name=name, description=snapshots.describe(name), url=url, running=[], warnings=[])
    if "passphrase" in asked:
        keys = read_keys(bucket, cluster_id, asked["passphrase"])
        found["origin"] = Origin(scope=keys["scope"], server=keys["server"], fixed=keys["fixed"], addons=keys["addons"])
        found["keyRevisions"] = list(encryption_keys(keys["files"]))
        found["running"], found["warnings"] = what_still_runs(keys)
    return found


FIND = Function(FIND_SNAPSHOT, _find_snapshot)

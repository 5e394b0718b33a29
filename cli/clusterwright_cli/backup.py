"""`clusterwright backup`."""

import json
from datetime import UTC, datetime

from clusterwright.agent.snapshots import LONGEST_UPLOAD, MANUAL, taken_at
from clusterwright.boot.pki import BACKUP_IDENTITY
from clusterwright.layout.names import CLUSTER_ID, rough_duration
from clusterwright_cli.backup_place import Place
from clusterwright_cli.errors import UsageError
from clusterwright_cli.progress import printed_progress
from clusterwright_cli.tables import table
from clusterwright_provider.backups.bucket import BackupBucket
from clusterwright_provider.backups.snapshots import Snapshots
from clusterwright_provider.backups.stored_keys import read_keys
from clusterwright_provider.base.login import logged_in
from clusterwright_provider.base.progress import Failure, NotYet


def list_snapshots(place: Place, *, as_json: bool) -> None:
    """If the stack has no cluster, it lists every cluster's, and not only those of `restore.from`."""
    bucket, now = BackupBucket(place.store), datetime.now(UTC)
    with logged_in(place.login):
        ids = [place.cluster_id] if place.cluster_id else list(filter(CLUSTER_ID.fullmatch, bucket.folders()))
        found = [(id_, name, size) for id_ in ids for name, size in Snapshots(bucket, id_).sizes().items()]
    whose = f"cluster {place.cluster_id}" if place.cluster_id else "any cluster"
    if as_json:
        entries = [
            {"cluster": i, "name": name, "taken": taken_at(name).isoformat(), "bytes": n} for i, name, n in found
        ]
        print(json.dumps({"bucket": str(bucket), "snapshots": entries}, indent=2))
    elif found:
        rows = [(i, name, rough_duration((now - taken_at(name)).total_seconds()), _size(n)) for i, name, n in found]
        print(
            f"Snapshots of {whose} in {bucket}, the newest last",
            *table(("CLUSTER", "NAME", "AGE", "SIZE"), rows),
            sep="\n",
        )
    else:
        print(f"There is no snapshot of {whose} in {bucket}.")


def take_now(place: Place, *, as_json: bool) -> None:
    from clusterwright_provider.kubernetes.api import Kubernetes  # It is slow to import.
    from clusterwright_provider.kubernetes.backup_agent import read_report, take_snapshot

    if not place.kubeconfig:
        raise UsageError("This stack's state has no cluster that takes backups. Run `pulumi up` first.")
    try:
        read_report(api := Kubernetes(place.kubeconfig))
    except NotYet as silence:
        raise Failure(f"Cannot reach {silence}. Check the route from here, and api.allowedCidrs.") from None
    name = take_snapshot(api, printed_progress(), MANUAL, LONGEST_UPLOAD.total_seconds())
    print(json.dumps({"name": name}) if as_json else f"Stored {name}.")


def verify(place: Place, asked: str, *, as_json: bool) -> None:
    if not (cluster_id := place.cluster_id or place.source):
        raise UsageError("This stack has no cluster. Give --id, with an id from `clusterwright backup list`.")
    if not (place.identity or place.passphrase):
        raise UsageError(f"The state has no keys of cluster {cluster_id}, so set backup.passphrase.")
    with logged_in(place.login):
        name = (snapshots := Snapshots(bucket := BackupBucket(place.store), cluster_id)).resolve(asked)
        identity = place.identity or read_keys(bucket, cluster_id, place.passphrase)["files"][BACKUP_IDENTITY]
        found = snapshots.verify(name, identity, printed_progress())
    if as_json:
        print(json.dumps({"name": name, **found}, indent=2))
    else:
        contents = f"Kubernetes {found['kubernetes']}, {len(found['nodes'])} nodes, {_size(found['bytes'])} unpacked"
        print(f"{name} is whole: {contents}.")


def _size(size: int) -> str:
    return f"{size / 1e6:.1f} MB"

"""Checks that the newest snapshot is as young as the schedule promises."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from clusterwright.agent.settings import Report
from clusterwright.agent.snapshots import taken_at
from clusterwright.contract.backups import HEALTH, STORE
from clusterwright.layout.names import rough_duration
from clusterwright_cli.stack_cluster import StackCluster
from clusterwright_cli.status.findings import Check, Problem
from clusterwright_provider.backups.bucket import BackupBucket
from clusterwright_provider.backups.snapshots import Snapshots
from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.kubernetes.api import Kubernetes
from clusterwright_provider.kubernetes.backup_agent import read_report
from clusterwright_provider.resources.backup_health import condition_of

_UNKNOWN_PERIOD = timedelta(days=1)  # With `waitForReady: false`, the state does not have `backup.every`.


def check_backups(cluster: StackCluster, api: Kubernetes | None) -> Check:
    """`api` is None if it does not answer. The bucket is read even then, as a restore may be the next step."""
    if not (store := cluster.recorded.get(STORE, cluster.name)):
        return Check.skipped("Backups", "none are taken, so losing the control planes loses the cluster")
    names, now = list(Snapshots(BackupBucket(store["store"]), cluster.scope["clusterId"]).sizes()), datetime.now(UTC)
    report = Report()
    with suppress(NotYet):
        report = read_report(api) if api else report
    health = cluster.recorded.get(HEALTH, cluster.name)
    condition = condition_of(
        names, report, timedelta(seconds=health["everySeconds"]) if health else _UNKNOWN_PERIOD, now
    )
    age = rough_duration((now - taken_at(names[-1])).total_seconds()) if names else ""
    summary = f"the newest is {age} old: {names[-1]}" if names else "there is no snapshot"
    what, _, remedy = condition["message"].rpartition(". ")
    return Check("Backups", summary, [] if condition["status"] == "True" else [Problem(f"{what}.", remedy)])

"""The `BackupCurrent` condition. A backup that fails is a warning, and never fails the `up` of a working cluster."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from clusterwright.agent.settings import Report
from clusterwright.agent.snapshots import SCHEDULED, taken_at
from clusterwright.contract.backups import HEALTH, Condition, HealthInputs, HealthOutputs, HealthWork
from clusterwright.spec.values import duration_text
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require
from clusterwright_provider.base.unknown import is_known

_GRACE = timedelta(minutes=5)  # A snapshot is late once it is this and half a period overdue.
_TRY_AGAIN = "Remove the cause, and run `clusterwright backup now`."


class BackupHealth(Resource[HealthInputs, HealthOutputs, HealthWork]):
    """A healthy cluster's condition names no snapshot, so that a second `up` changes nothing."""

    contract = HEALTH

    def __init__(self) -> None:
        self._seen: dict[str, Condition] = {}  # by URN, what `diff` has found, for the `apply` of the same run

    def diff(self, call: Call[HealthWork], olds: HealthOutputs, news: HealthInputs) -> list[str]:
        if changed := changed_keys(olds, news):
            return changed
        looks = call.work and is_known(call.work) and call.work["looks"]
        condition = self._seen[call.urn] = _look(call.work, news) if looks else olds["condition"]
        if condition["status"] != "True":
            call.progress.warn(condition["message"])
        return [] if condition == olds["condition"] else ["condition"]

    def preview(self, call: Call[HealthWork], olds: HealthOutputs | None, news: HealthInputs) -> Mapping[str, object]:
        return news

    def apply(self, call: Call[HealthWork], olds: HealthOutputs | None, news: HealthInputs) -> HealthOutputs:
        if call.urn in self._seen:
            return {**news, "condition": self._seen[call.urn]}
        require(work := call.work, "kubeconfig")
        from clusterwright_provider.kubernetes.api import Kubernetes
        from clusterwright_provider.kubernetes.backup_agent import take_snapshot

        try:
            take_snapshot(Kubernetes(work["kubeconfig"]), call.progress, SCHEDULED, work["seconds"], work["settings"])
            condition = _look(work, news)
        except Failure as failure:
            call.progress.stop_if_cancelled()
            condition = _condition("Failing", f"Backups do not work. {failure} {_TRY_AGAIN}")
        if condition["status"] != "True":
            call.progress.warn(condition["message"])
        return {**news, "condition": condition}


def _look(work: HealthWork, inputs: HealthInputs) -> Condition:
    """The bucket says what exists. The agent's report says only why something is missing."""
    from clusterwright_provider.backups.bucket import BackupBucket
    from clusterwright_provider.backups.snapshots import Snapshots
    from clusterwright_provider.kubernetes.api import Kubernetes
    from clusterwright_provider.kubernetes.backup_agent import read_report

    report = Report()
    with suppress(NotYet):
        report = read_report(Kubernetes(work["kubeconfig"]))
    try:
        names = list(Snapshots(BackupBucket(work["store"]), inputs["scope"]["clusterId"]).sizes())
    except Failure as failure:
        return _condition("Failing", f"Backups cannot be checked. {failure}")
    return condition_of(names, report, timedelta(seconds=inputs["everySeconds"]), datetime.now(UTC))


def condition_of(names: list[str], report: Report, every: timedelta, now: datetime) -> Condition:
    newest = f"The newest snapshot is {names[-1]}." if names else "There is no snapshot."
    if failure := report.get("failure"):
        what = "Old snapshots cannot be removed." if report.get("snapshot") else f"Backups fail. {newest}"
        return _condition("Failing", f"{what} {failure}. {_TRY_AGAIN}")
    if not names or now - taken_at(names[-1]) > 1.5 * every + _GRACE:
        return _condition("Late", f"Backups are late. {newest} To see why, run `clusterwright backup now`.")
    return _condition("Current", f"A snapshot is stored every {duration_text(int(every.total_seconds()))}.")


def _condition(reason: str, message: str) -> Condition:
    return Condition(type="BackupCurrent", status=str(reason == "Current"), reason=reason, message=message)

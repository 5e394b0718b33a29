"""Works out whether an edit restores the cluster, how far an earlier run got with that, and what it rules out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Restore, Restoring
from clusterwright.layout.cluster import Layout
from clusterwright.layout.names import listed
from clusterwright.spec import Problem
from clusterwright.spec.backup import LATEST
from clusterwright.spec.groups import CONTROL_PLANE

FIELD = "backup.restore"
NEEDS_API = "needs the API; set kubernetes.waitForReady: true, and run from where the API can be reached"


@dataclass(frozen=True)
class RestorePlan:
    restore: Restore
    source: str  # the id of the snapshot's cluster, if that is another one
    in_place: Restoring | None  # None for a new cluster
    # This run makes the machine that starts from the snapshot. It then first ends every control plane that exists,
    # even one that an earlier run made for this restore, because that may have joined an earlier founder.
    makes_founder: bool

    @property
    def fences(self) -> bool:
        return self.in_place is not None and self.makes_founder


def last_restore(old: Existing) -> Restore:
    """Leaves out a restore that has touched nothing yet."""
    unfinished = old.change.restoring
    return unfinished.before if unfinished and not unfinished.begun else old.record.restore


def plan_restore(old: Existing, layout: Layout[Any], latest: str) -> RestorePlan | None:
    """`latest` is the name of the newest snapshot, once that has been looked up."""
    backup, unfinished, recorded = layout.spec.backups, old.change.restoring, old.record.restore
    if not (backup and (wanted := backup.restore)):
        return None
    restore = Restore(wanted.revision, wanted.snapshot, latest if wanted.snapshot == LATEST else wanted.snapshot)
    if not old.initialised:
        return RestorePlan(restore, wanted.source or "", None, makes_founder=True)
    # A resumed run keeps the name, because a newer snapshot may hold the very damage that is to be undone.
    is_resumed = unfinished is not None and (recorded.revision, recorded.asked) == (restore.revision, restore.asked)
    if not is_resumed and wanted.revision <= last_restore(old).revision:
        return None
    first = next(iter(layout.groups[CONTROL_PLANE].zones))
    restoring = Restoring(first, begun=bool(unfinished and unfinished.begun), before=last_restore(old))
    if not (unfinished and is_resumed):
        return RestorePlan(restore, "", restoring, makes_founder=True)
    old_ids = {instance.id for instance in old.change.leaving}
    has_founder = unfinished.founder in old.members(CONTROL_PLANE) and old.current(unfinished.founder).id not in old_ids
    return RestorePlan(recorded, "", unfinished if has_founder else restoring, makes_founder=not has_founder)


def restore_refusals(
    old: Existing, layout: Layout[Any], plan: RestorePlan | None, leaving: Collection[str]
) -> Iterator[Problem]:
    """`leaving` are the machines that the edit rolls or removes. Only preview can judge a new cluster's restore."""
    wanted, last = layout.spec.backups and layout.spec.backups.restore, last_restore(old)
    raise_it = f"raise {FIELD}.revision to {last.revision + 1}"
    if not old.initialised:
        return
    if plan is None:
        if old.change.restoring and old.change.restoring.begun:
            unfinished = f"{{snapshot: {last.asked}, revision: {last.revision}}}"
            yield Problem(FIELD, f"has not finished; write {unfinished} to finish it, or {raise_it} to start again")
        elif wanted and wanted.revision == last.revision and wanted.snapshot not in (last.asked, last.snapshot):
            message = f"has changed, but revision {last.revision} has restored {last.snapshot} already; {raise_it}"
            yield Problem(f"{FIELD}.snapshot", message, wanted.snapshot)
        return
    if wanted and wanted.source:
        remedy = "remove it to restore one of this cluster's own snapshots, or run `pulumi destroy` first"
        yield Problem(f"{FIELD}.from", f"applies only to a stack that has no cluster yet; {remedy}", wanted.source)
    if not layout.spec.kubernetes.wait_for_ready:
        yield Problem(FIELD, NEEDS_API)
    if workers := [
        m for m in layout.groups[CONTROL_PLANE].zones if m in old.machines and old.group_of(m) != CONTROL_PLANE
    ]:
        message = f"takes the worker {listed(workers)}, which a restore cannot drain; name a spare host instead"
        yield Problem("controlPlane.hosts", message)
    made = [m for m in old.members(CONTROL_PLANE) if m in leaving and not old.current(m).retired]
    if made and not plan.makes_founder:
        remedy = f"undo that edit until the restore has finished, or raise {FIELD}.revision to start again"
        yield Problem("controlPlane", f"{listed(made)} would leave in the middle of a restore; {remedy}")


def restore_notices(old: Existing, layout: Layout[Any], plan: RestorePlan | None) -> list[str]:
    """Whoever adds the key again in the next disaster must learn why nothing happens."""
    if plan or not (layout.spec.backups and layout.spec.backups.restore):
        return []
    last = last_restore(old)
    return [f"{FIELD} has restored {last.snapshot} already. To restore again, set its revision to {last.revision + 1}."]

"""Stands between two layers, and closes the gap that state alone leaves: a create whose reply was lost.

The guard at position N comes after layer N-1 and before layer N. Going up, the first guard judges the whole
cluster while nothing has yet been created in this run; each later one looks only at the layer it closes.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, Resource, Values, require
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import open_cloud, quotas_for
from clusterwright_provider.interface.quotas import quota_warnings
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner, receipt_for
from clusterwright_provider.ownership.strays import (
    RecordedKeys,
    awaits_adoption,
    doubles,
    forgotten,
    removable,
    strays_before_up,
    teardown_goal,
    unwanted,
)
from clusterwright_provider.ownership.sweep import Goal, sweep
from clusterwright_provider.resources.identity import Identity

STRAY_SECONDS = 15 * 60  # a NAT gateway takes minutes to go
SETTLE_SECONDS = 5  # how long a listing is given to show what a killed run has just made


@dataclass
class _Findings:
    """What Check learnt, for the Diff and Update of the same run. It would only bloat the state."""

    recorded: frozenset[str]
    slots: dict[str, bool]
    work: list[str] = field(default_factory=list)


class Guard(Resource):
    def __init__(self, run: Run) -> None:
        self._run = run
        self._findings: dict[str, _Findings] = {}

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "scope", "members")
        findings = self._findings[call.urn] = _Findings(frozenset(news.pop("recorded")), news.pop("slots"))
        if olds and olds["scope"] != news["scope"]:
            raise Failure(f"{Identity.irreplaceable} {UNDO_REPLACEMENT}")
        site, marked = news.pop("site", None), list[CloudObject]()
        if is_known(news["scope"]):
            self._run.guarded.add(news["scope"]["clusterId"])
            if news["position"] == 0:
                marked = _inspect(call, open_cloud(news["scope"]), findings)
            elif not is_known(news["members"]) or not findings.recorded.issuperset(news["members"].values()):
                findings.work.append("members")
        if site:
            _check_quotas(call, site, findings.slots, marked)
        return news

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        findings = self._findings.get(call.urn)  # a guard that is not targeted gets no Check
        inputs = {key: value for key, value in news.items() if key not in ("recorded", "slots", "site")}
        return sorted({*super().diff(call, olds, inputs), *(findings.work if findings else ())})

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        cloud, findings = open_cloud(news["scope"]), self._findings[call.urn]
        if news["position"] == 0:
            _open(call, cloud, findings, news["tags"])
        elif not olds or findings.work or olds["members"] != news["members"]:
            _close(call, cloud, findings, news["members"], news["tags"])
        return news

    def read(self, call: Call, state: Values) -> Values:
        """Forgets its members once the whole cluster is gone, so that it no longer stops a destroy."""
        return state | {"members": {}} if _is_all_gone(open_cloud(state["scope"]), state) else state

    def delete(self, call: Call, state: Values) -> None:
        cluster_id, position, timeout = (
            state["scope"]["clusterId"],
            state["position"],
            state["timeoutSeconds"],
        )
        if cluster_id in self._run.guarded:  # it was renamed or replaced, and its successor has the duty
            return
        cloud = open_cloud(state["scope"])
        # pulumi-aws fails to delete some things that are already gone, and gives no remedy.
        if cluster_id not in self._run.teardowns and _is_all_gone(cloud, state):
            raise Failure(
                "Nothing of this cluster is left in the cloud: `clusterwright audit --delete` or a destroy from "
                "another copy of this state has removed it. Run `pulumi destroy --refresh` to empty this state too."
            )
        began = self._run.begin_teardown(cluster_id, timeout)
        if position == len(cloud.layers):
            return
        known = RecordedKeys(frozenset(), cloud.receipts.read())
        data_too = state["volumes"] == "delete"
        # Controllers' leftovers wait until the costly layers are gone, as one of them may be a blocker.
        controllers_too = position < len(cloud.layers) - 1
        left = sweep(
            cloud,
            lambda listed: teardown_goal(
                listed,
                known,
                position,
                controllers_too=controllers_too,
                data_too=data_too,
                clear_next_layer=not cloud.names_own_blockers,
            ),
            call.progress,
            deadline=self._run.deadline(cluster_id, timeout),
            watch_until=began + SETTLE_SECONDS,
            remedy="Remove what is not the cluster's, then run `pulumi destroy` again. If this state is older than "
            f"the cluster, import the newest one, or run `clusterwright audit --id {cluster_id} --delete`.",
        )
        if position == 0 and (kept := [item for item in left if item.is_data]):
            call.progress.warn(
                f"Kept, as teardown.volumes is keep: {', '.join(map(str, kept))}. "
                f"To delete them, run `clusterwright audit --id {cluster_id} --delete --volumes`."
            )


def _is_all_gone(cloud: Cloud, guard: Values) -> bool:
    """Never where the resources are our own, as those take "not found" for done."""
    if not guard["members"] or cloud.names_own_blockers:
        return False
    return not any(item.owner is Owner.OURS and not item.leaving for item in cloud.marked())


def _check_quotas(call: Call, site: Values, slots: dict[str, bool], marked: list[CloudObject]) -> None:
    """A stray makes room for what takes its slot."""
    empty = {slot for slot, recorded in slots.items() if not recorded} - {item.slot for item in marked}
    try:
        for warning in quota_warnings(quotas_for(site, Counter(slot.partition("/")[0] for slot in empty))):
            call.progress.warn(warning)
    except Failure as failure:
        call.progress.warn(f"Quotas were not checked: {failure}")


def _inspect(call: Call, cloud: Cloud, findings: _Findings) -> list[CloudObject]:
    """Returns what carries the mark."""
    listed, known = cloud.marked(), RecordedKeys(findings.recorded, cloud.receipts.read())
    lost = forgotten(listed, known)
    if stale := [item for item in lost if item.slot in findings.slots]:
        by_import = "put those back with `pulumi import`, " if all(item.adoptable for item in stale) else ""
        raise Failure(
            f"This state is older than the cluster. It lacks {', '.join(map(str, stale))}, which an earlier run "
            "recorded. Nothing was changed. Import the newest state that has them with `pulumi stack import`. "
            "If there is none, "
            f"{by_import}delete them by hand, or delete the whole cluster with "
            f"`clusterwright audit --id {cloud.cluster_id} --delete`."
        )
    if lost:
        call.progress.warn(
            f"An earlier run recorded {', '.join(map(str, lost))}, which neither this state nor this spec has. "
            "All is kept, and will block a destroy. Import the newest state, or delete that by hand."
        )
    for item in doubles(listed, known):
        call.progress.warn(
            f"{item} fills the same place as a machine in this state, and is kept. Unless an interrupted run was "
            "replacing it, another copy of this state made it: use one state only, then drain and delete this machine."
        )
    for item in listed:
        if item.owner is Owner.FOREIGN:
            call.progress.warn(f"{item} is not the cluster's, and is left alone. Remove the cluster's tags from it.")
    if strays := strays_before_up(listed, known, findings.slots):
        listed = cloud.survey()
        doomed = removable(unwanted(strays, findings.slots), listed)
        findings.work += ["strays"] if doomed else []
        for stray in strays:
            call.progress.warn(f"An interrupted create left {stray}; {_fate(stray, doomed, findings.slots)}.")
    owed = _receipts_due(listed, known) - known.receipts
    # Roles and links get the same key when made again, and an old receipt would vouch for a lost create.
    outdated = known.receipts - _receipts_due(listed, known) and not all(findings.slots.values())
    if owed or outdated:
        findings.work.append("receipts")
    return listed


def _fate(stray: CloudObject, doomed: list[CloudObject], slots: dict[str, bool]) -> str:
    if stray.leaving:
        return "it is on its way out"
    if stray in doomed:
        return "`up` removes it"
    if awaits_adoption(stray, slots):
        return "`up` adopts it if it is whole"
    return "it may be a node, so drain and delete it by hand" if stray.booted else "it is kept, as something uses it"


def _receipts_due(listed: list[CloudObject], known: RecordedKeys) -> frozenset[str]:
    ours = {item.key for item in listed if item.owner is Owner.OURS and item.takes_receipt}
    present = {receipt_for(key) for key in ours}
    keeps = known.receipts & (present | {receipt_for(key) for key in known.recorded})
    return keeps | {receipt_for(key) for key in ours & known.recorded}


def _open(call: Call, cloud: Cloud, findings: _Findings, tags: dict[str, str]) -> None:
    listed, known = cloud.marked(), RecordedKeys(findings.recorded, cloud.receipts.read())
    cloud.receipts.replace(_receipts_due(listed, known), tags)
    _remove_strays(
        call, cloud, listed, lambda now: unwanted(strays_before_up(now, known, findings.slots), findings.slots)
    )


def _close(call: Call, cloud: Cloud, findings: _Findings, members: dict[str, str], tags: dict[str, str]) -> None:
    marked = cloud.marked()
    known = RecordedKeys(findings.recorded.union(members.values()), cloud.receipts.read())
    cloud.receipts.add({receipt_for(key) for key in members.values()} - known.receipts, tags)

    def duplicates(listed: list[CloudObject]) -> list[CloudObject]:
        return unwanted(
            [item for item in listed if item.slot in members and not item.is_link and known.is_stray(item)], {}
        )

    _remove_strays(call, cloud, marked, duplicates)


def _remove_strays(
    call: Call,
    cloud: Cloud,
    marked: list[CloudObject],
    find: Callable[[list[CloudObject]], list[CloudObject]],
) -> None:
    if find(marked):
        sweep(
            cloud,
            lambda listed: Goal(removable(find(listed), listed)),
            call.progress,
            deadline=time.monotonic() + STRAY_SECONDS,
            remedy="An interrupted create left these. Remove the cause, then run `pulumi up` again.",
        )

"""Finds the snapshot that this run restores, and refuses one that does not fit, before anything is declared."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta

from clusterwright.agent.secret_keys import PLAIN
from clusterwright.boot.cloud_config import SLOW_JOIN_LIFE
from clusterwright.boot.pki import encryption_keys
from clusterwright.boot.restore import RestoreBoot, revision_bump
from clusterwright.changes.plan import Plan
from clusterwright.changes.restore import FIELD, NEEDS_API
from clusterwright.changes.summary.addons import AddonEdit, uninstalling
from clusterwright.contract.backups import FIND_SNAPSHOT, FoundSnapshot, Origin, Snapshot, SnapshotQuestion, SourceKeys
from clusterwright.contract.control_plane import PKI
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Recorded
from clusterwright.layout.backups import fixed_values, store_of
from clusterwright.layout.names import listed
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.groups import CONTROL_PLANE

_URL_LIFE_ON_AWS = timedelta(hours=3)  # for the check of the snapshot, a last snapshot, the fence and a boot


@dataclass(frozen=True)
class RestoreReview:
    snapshot: Snapshot
    boot: RestoreBoot
    source_keys: SourceKeys | None  # for a new stack
    warnings: list[str]
    key_revisions: list[int]  # of the keys that the snapshot's Secrets may be under
    dropped: list[AddonEdit]  # the add-ons that the snapshot's cluster had, and this spec lacks


def review_restore(name: str, plan: Plan, state: Recorded, secrets: Mapping[str, str]) -> RestoreReview | None:
    """`secrets` lacks those whose value is not known yet."""
    if problems := list(_stack_problems(name, plan, state, secrets)):
        raise SpecError(problems)
    spec, restore = plan.layout.spec, plan.restore
    if not (restore and spec.backups):
        return None
    cluster_id = restore.source or state.cluster_id(name) or ""
    store, life = store_of(spec, cluster_id, secrets), _URL_LIFE_ON_AWS if spec.cloud == "aws" else SLOW_JOIN_LIFE
    question = SnapshotQuestion(
        store=store, clusterId=cluster_id, name=restore.restore.snapshot, urlSeconds=int(life.total_seconds())
    )
    source_keys = None
    if restore.source and spec.backups.passphrase:
        question["passphrase"] = secrets[spec.backups.passphrase.secret]
        source_keys = SourceKeys(store=store, clusterId=cluster_id, passphrase=question["passphrase"])
    found = call_plugin(FIND_SNAPSHOT, question)
    origin, description = found.get("origin"), found["description"]
    own_keys = state.get(PKI, name)
    known = found["keyRevisions"] if origin else encryption_keys(own_keys["files"] if own_keys else {})
    problems = [*_version_problems(plan, found), *_key_problems(found, known)]
    if problems := [*problems, *(_origin_problems(plan, origin) if origin else ())]:
        raise SpecError(problems)
    # This comes last, because its remedy destroys what may be the only copy that works.
    if running := listed(list(found["running"])):
        remedy = (
            f"check the snapshot with `clusterwright backup verify --id {cluster_id}`, and then end that cluster with "
            f"`clusterwright audit --id {cluster_id} --delete`, which keeps backups and volumes"
        )
        raise SpecError([Problem(f"{FIELD}.from", f"cluster {cluster_id} still has {running}; {remedy}")])
    boot = RestoreBoot(
        found["url"],
        store["authority"],
        description["sha256"],
        revision_bump(int(description["revision"]), time.time()),
        restore.source,
        _rejoining(plan, description["nodes"]),
    )
    dropped = [uninstalling(field) for field in (origin["addons"] if origin else ()) if field not in plan.addons.wanted]
    snapshot = Snapshot(store=store, clusterId=cluster_id, name=found["name"])
    # A description that names no keys was written before any key could be rotated.
    revisions = [*map(int, description.get("secretKeys", (PLAIN, 1)))]
    return RestoreReview(snapshot, boot, source_keys, list(found["warnings"]), revisions, dropped)


def _stack_problems(name: str, plan: Plan, state: Recorded, secrets: Mapping[str, str]) -> Iterator[Problem]:
    """These depend on the state, so `validate` cannot find them."""
    spec, restore, keys = plan.layout.spec, plan.restore, state.get(PKI, name)
    source = restore.source if restore else ""
    if not plan.existing.initialised and keys and keys.get("source", "") != source:
        remedy = "change it back, or run `pulumi destroy` first"
        yield Problem(f"{FIELD}.from", f"differs from what this stack's keys were made for; {remedy}", source)
    if not (restore and spec.backups):
        return
    if not (restore.in_place or source):
        remedy = "add `from` with the id of the cluster to restore, or remove this key"
        yield Problem(FIELD, f"has nothing to restore, as this stack has no cluster yet; {remedy}")
    if not spec.kubernetes.wait_for_ready:
        yield Problem(FIELD, NEEDS_API)
    for field, key in spec.backups.secret_references().items():
        if key not in secrets:
            yield Problem(field, "is not known yet, and a restore needs it at once; pass a value that exists already")


def _version_problems(plan: Plan, found: FoundSnapshot) -> Iterator[Problem]:
    """Kubernetes reads what the minor version before it has stored, and nothing newer than its own."""
    wanted, theirs = plan.layout.spec.kubernetes.version, found["description"]["kubernetes"]
    if wanted.minor - int(theirs.split(".")[1]) not in (0, 1):
        message = f"cannot open {found['name']}, which is of Kubernetes {theirs}; use {theirs}, or another snapshot"
        yield Problem("kubernetes.version", message, str(wanted))


def _key_problems(found: FoundSnapshot, known: Collection[int]) -> Iterator[Problem]:
    if missing := sorted(set(found["description"].get("secretKeys", ())) - {PLAIN, *known}):
        remedy = "import a newer state, or choose an older snapshot"
        message = f"has Secrets under key {int(missing[0])}, which is not among the cluster's keys; {remedy}"
        yield Problem(f"{FIELD}.snapshot", message, found["name"])


def _origin_problems(plan: Plan, origin: Origin) -> Iterator[Problem]:
    for key, value in fixed_values(plan.layout.spec).items():
        if (theirs := origin["fixed"].get(key, value)) != value:
            yield Problem(key, f"must be {theirs}, as in the cluster that is restored; change it", value)


def _rejoining(plan: Plan, in_snapshot: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """A running kubelet never registers again, and its pods' network keeps the range that it was first given."""
    old, found = plan.existing, dict[str, dict[str, str]]()
    for instance in map(old.current, old.machines if old.initialised else ()):
        now = old.pod_ranges.get(instance.node, "")
        is_known = instance.node in in_snapshot and now in ("", in_snapshot[instance.node])
        if not (is_known or instance.retired or instance.group == CONTROL_PLANE):
            found.setdefault(instance.group, {})[instance.node] = now
    return found

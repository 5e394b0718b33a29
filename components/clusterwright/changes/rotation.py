"""Works out which keys a cluster's Secrets may be under, and whether an edit rotates the key.

A rotation follows the roll, so that a broken control plane can be replaced in the middle of one. A control plane that
is made then gets every key that may be in use, and writes with the one that all the others are known to have.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from clusterwright.agent.secret_keys import PLAIN
from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Rotation
from clusterwright.changes.restore import NEEDS_API
from clusterwright.changes.review import Review
from clusterwright.changes.values import is_digest
from clusterwright.spec import Problem
from clusterwright.spec.findings import AnySpec
from clusterwright.spec.flags import as_read
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.hardening import ENCRYPTION_FLAG, Encryption, key_revision

FIELD = "kubernetes.encryption"
_LOCAL_ETCD = "https://127.0.0.1:2379"


@dataclass(frozen=True)
class KeyPlan:
    rotation: Rotation  # what this run records
    in_use: tuple[int, ...]  # the revisions that a new control plane gets, with the one to write with first

    @property
    def rotates(self) -> bool:
        return len(self.in_use) > 1


def _in_use(old: Existing) -> tuple[int, ...]:
    rotation = old.record.rotation
    if old.key_is_rotated:
        return (rotation.revision,)
    return tuple(dict.fromkeys([rotation.revision, *rotation.in_use])) if old.key_is_added else rotation.in_use


def plan_keys(old: Existing, spec: AnySpec, in_snapshot: Sequence[int] = ()) -> KeyPlan:
    """`in_snapshot` are the revisions that a snapshot needs, if this run restores one."""
    recorded, before, wanted = old.record.rotation, _in_use(old), key_revision(spec.kubernetes.encryption)
    if not (wanted and spec.control_plane):
        return KeyPlan(Rotation(recorded.serial), (PLAIN,))
    revision = max(wanted, recorded.revision, *in_snapshot)  # Lowering the number changes nothing.
    if not (old.initialised or recorded.revision):
        recorded, before = Rotation(recorded.serial, revision, (revision,)), (revision,)
    in_use = tuple(dict.fromkeys([*before, *in_snapshot, revision]))
    if (revision, in_use) != (recorded.revision, before):
        return KeyPlan(Rotation(recorded.serial + 1, revision, in_use), in_use)
    # Without waitForReady the stages are deleted, and only they show that the recorded rotation was finished.
    return KeyPlan(recorded if spec.kubernetes.wait_for_ready else Rotation(recorded.serial, revision, in_use), in_use)


def rotation_refusals(old: Existing, spec: AnySpec, keys: KeyPlan, changes: Review) -> Iterator[Problem]:
    flags = as_read(spec.kubernetes.api_server_args)
    if old.initialised and spec.control_plane and keys.in_use == (PLAIN,) and _in_use(old)[0] != PLAIN:
        cause = f"the flag {ENCRYPTION_FLAG} takes its place" if ENCRYPTION_FLAG in flags else "is switched off"
        remedy = "remove the flag" if ENCRYPTION_FLAG in flags else "set it to true"
        yield Problem(FIELD, f"{cause}, so no API server could read the Secrets that are under its key; {remedy}")
    if not keys.rotates:
        return
    if not spec.kubernetes.wait_for_ready:
        yield Problem(FIELD, f"{'is switched on' if PLAIN in keys.in_use else 'has a new key'}, which {NEEDS_API}")
    if flags.get("etcd-servers", _LOCAL_ETCD) != _LOCAL_ETCD or "/secrets#" in flags.get("etcd-servers-overrides", ""):
        yield Problem(FIELD, "cannot get a new key while apiServerArgs keep Secrets in another etcd; change it back")
    if PLAIN in keys.in_use and _may_have_own_key(old, changes):
        yield Problem(
            FIELD,
            f"is switched on, but Secrets may be under the key of an earlier flag {ENCRYPTION_FLAG}. First edit only "
            "apiServerArgs, with `encryption: false`. If you drop that flag, decrypt every Secret beforehand",
        )


def _may_have_own_key(old: Existing, changes: Review) -> bool:
    """A record of format 1 may hold only a digest of the flags, and then we cannot tell what an edit of them drops."""
    edits = (edit for machine in old.members(CONTROL_PLANE) for edit in changes.edits.get(machine, ()))
    earlier = [edit.was for edit in edits if edit.key == "kubernetes.apiServerArgs"]
    return any(
        is_digest(flags) or (isinstance(flags, Mapping) and ENCRYPTION_FLAG in (f.replace("_", "-") for f in flags))
        for flags in earlier
    )


def describe_rotation(keys: KeyPlan) -> str:
    verb = "Encrypts every Secret" if PLAIN in keys.in_use else "Writes every Secret again"
    return f"{verb} with key {keys.rotation.revision}, once every node is Ready."


def rotation_notices(spec: AnySpec, keys: KeyPlan) -> Iterator[str]:
    revision, stated = keys.rotation.revision, spec.kubernetes.encryption
    if not keys.rotates and isinstance(stated, Encryption) and key_revision(stated) < revision:
        yield f"Secrets stay under key {revision}. To rotate it, set {FIELD}.revision to {revision + 1}."

"""Checks of the `backup` block that need more than one of its keys."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from clusterwright.spec.backup import Backup
from clusterwright.spec.base import Unreadable
from clusterwright.spec.cluster import Spec
from clusterwright.spec.problems import Problem

_SHORTEST_PASSPHRASE = 12
_SET_A_SECRET = "write {secret: key}, and set that with `pulumi config set --secret key`"


def backup_problems(spec: Spec) -> list[Problem]:
    with suppress(Unreadable):
        if isinstance(spec.backup, Backup):
            return [*_store(spec.backup, is_on_aws=spec.cloud == "aws"), *_restore(spec, spec.backup)]
    return []


def weak_secrets(spec: Spec, secrets: Mapping[str, object]) -> Iterator[Problem]:
    """Whoever can read the bucket may try passphrases at leisure, and the right one gives away the whole cluster."""
    for field, key in spec.backups.secret_references().items() if spec.backups else ():
        shortest, text = _SHORTEST_PASSPHRASE if field == "backup.passphrase" else 1, secrets.get(key)
        if isinstance(text, str) and len(text.strip()) < shortest:
            fault = f"has fewer than {shortest} characters" if text.strip() else "is empty"
            yield Problem(field, f"the secret {key} {fault}; set another with `pulumi config set --secret {key}`")


def _store(backup: Backup, *, is_on_aws: bool) -> Iterator[Problem]:
    keys = {"accessKey": backup.access_key, "secretKey": backup.secret_key}
    of_a_store = {"endpoint": backup.endpoint, "region": backup.region, **keys}
    if not backup.bucket and not is_on_aws:
        remedy = "give one as s3://BUCKET/FOLDER, or write `backup: false`"
        yield Problem("backup.bucket", f"is required, as only a cluster on AWS can make its own; {remedy}")
    elif not backup.bucket:
        message = "applies only to a borrowed bucket; add backup.bucket, or remove this key"
        yield from (Problem(f"backup.{key}", message) for key, value in of_a_store.items() if value)
    elif backup.endpoint or not is_on_aws or any(keys.values()):
        message = f"is required to log in to this store; {_SET_A_SECRET}"
        yield from (Problem(f"backup.{key}", message) for key, value in keys.items() if not value)
    if backup.bucket and not (is_on_aws or backup.endpoint or backup.region):
        yield Problem("backup.region", "is required for a bucket at AWS; add it, or give another store's endpoint")
    if backup.certificate_authority and not (backup.endpoint or "").startswith("https:"):
        yield Problem("backup.certificateAuthority", "applies only to an https `endpoint`; add one, or remove this key")


def _restore(spec: Spec, backup: Backup) -> Iterator[Problem]:
    if backup.restore and not spec.control_plane:
        yield Problem("backup.restore", "has no control plane to restore onto; add controlPlane")
    if backup.restore and backup.restore.source and not backup.passphrase:
        yield Problem("backup.passphrase", f"is required to open the keys of restore.from; {_SET_A_SECRET}")

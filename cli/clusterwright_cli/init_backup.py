"""The `backup` block of the stack file that `init` writes."""

import os
from dataclasses import dataclass, field

from clusterwright_sandbox.boot import STORE_BUCKET, STORE_KEY, STORE_URL
from clusterwright_sandbox.control import MACHINES_VARIABLE

_LOGIN = ("backupAccessKey", "backupSecretKey")
_PASSPHRASE = "backupPassphrase"
_ON_AWS = [
    "backup:  # to a bucket that the cluster owns, and that destroy removes",
    "  every: 1h",
    "  keep: 30d",
    "  # With these two, the cluster can be restored even after a destroy, or when its state is lost:",
    "  # bucket: s3://example-backups/clusters",
    f"  # passphrase: {{secret: {_PASSPHRASE}}}",
]


@dataclass(frozen=True)
class BackupBlock:
    lines: list[str]
    unset_secrets: tuple[str, ...] = ()  # for the user to set
    sandbox_secrets: dict[str, str] = field(default_factory=dict)


def backup_block(cloud: str, *, for_sandbox: bool) -> BackupBlock:
    if cloud == "aws":
        return BackupBlock(_ON_AWS)
    if not for_sandbox:
        lines = _elsewhere("example-backups", "https://s3.example.com")
        return BackupBlock(lines, unset_secrets=(*_LOGIN, _PASSPHRASE))
    if MACHINES_VARIABLE not in os.environ:
        return BackupBlock(["backup: false  # the sandbox has a store for backups only with --boot"])
    secrets = {**dict.fromkeys(_LOGIN, STORE_KEY), _PASSPHRASE: "sandbox-backup-passphrase"}
    return BackupBlock(_elsewhere(STORE_BUCKET, STORE_URL), sandbox_secrets=secrets)


def _elsewhere(bucket: str, endpoint: str) -> list[str]:
    return [
        "backup:",
        f"  bucket: s3://{bucket}/clusters  # it must exist, and destroy leaves it alone",
        f"  endpoint: {endpoint}",
        f"  accessKey: {{secret: {_LOGIN[0]}}}",
        f"  secretKey: {{secret: {_LOGIN[1]}}}",
        f"  passphrase: {{secret: {_PASSPHRASE}}}  # restores the cluster if its state is lost. Keep a copy elsewhere",
    ]

"""Finds where a stack's backups are: from its state, or from its stack file if the state has no cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from clusterwright.aws.login import login_of
from clusterwright.boot.pki import BACKUP_IDENTITY
from clusterwright.contract.backups import STORE, Store
from clusterwright.contract.control_plane import KUBECONFIG, PKI
from clusterwright.contract.login import ACT_AS
from clusterwright.layout.backups import store_of
from clusterwright.layout.names import CLUSTER_ID
from clusterwright.spec import parse_spec
from clusterwright.spec.aws_keys import aws_keys, read_settings
from clusterwright.spec.backup import Backup
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import decode_cluster
from clusterwright_cli.errors import UsageError
from clusterwright_cli.pulumi_stack import config_of, resources_of


@dataclass(frozen=True)
class Place:
    store: Store
    login: Mapping[str, Any]
    cluster_id: str  # empty if the state has no cluster, and none was asked for
    identity: str = ""  # this and the kubeconfig come from the state
    kubeconfig: str = ""
    passphrase: str = ""  # this and `restore.from` come from the stack file
    source: str = ""


def find_place(stack: str | None, cluster_id: str | None) -> Place:
    if cluster_id is not None and not CLUSTER_ID.fullmatch(cluster_id):
        raise UsageError(f"--id {cluster_id} is not a cluster id, which has 12 letters and digits.")
    resources = resources_of(stack)
    stores = {item["outputs"]["scope"]["clusterId"]: item for item in resources if item["type"] == STORE.token}
    if cluster_id is None and len(stores) > 1:
        raise UsageError(f"This stack has several clusters. Give --id, with one of {', '.join(stores)}.")
    if store := stores.get(cluster_id or next(iter(stores), "")):
        return _recorded(store, resources)
    return _stated(config_of(stack), cluster_id)


def _recorded(store: Mapping[str, Any], resources: list[dict[str, Any]]) -> Place:
    beside = {item["type"]: item.get("outputs", {}) for item in resources if item.get("parent") == store["parent"]}
    return Place(
        store["outputs"]["store"],
        store["inputs"].get(ACT_AS, {}).get("settings", {}),
        store["outputs"]["scope"]["clusterId"],
        identity=beside.get(PKI.token, {}).get("files", {}).get(BACKUP_IDENTITY, ""),
        kubeconfig=beside.get(KUBECONFIG.token, {}).get("kubeconfig", ""),
    )


def _stated(config: Mapping[str, str], cluster_id: str | None) -> Place:
    spec = parse_spec(decode_cluster(config[CONFIG_KEY])) if CONFIG_KEY in config else None
    if spec and cluster_id and spec.cloud == "aws" and not spec.backup:  # Its own bucket outlives `backup: false`.
        spec = spec.model_copy(update={"backup": Backup()})
    backup = spec.backup if spec and isinstance(spec.backup, Backup) else None
    source = (backup and backup.restore and backup.restore.source) or ""
    if not (spec and backup and (backup.bucket or cluster_id or source)):
        raise UsageError(
            "This stack takes no backups. Give its spec a `backup` block, and run `pulumi up`. "
            "For the backups of a cluster whose state is lost, give --id, or set backup.bucket."
        )
    secrets = {}
    for field, name in backup.secret_references().items():
        if (key := next((key for key in config if name in (key, key.partition(":")[2])), None)) is None:
            raise UsageError(f"{field}: the key {name} is not set. Run `pulumi config set --secret {name}`.")
        secrets[name] = config[key]
    passphrase = secrets[backup.passphrase.secret] if backup.passphrase else ""
    store, login = store_of(spec, cluster_id or source, secrets), login_of(read_settings(aws_keys(config)))
    return Place(store, login, cluster_id or "", passphrase=passphrase, source=source)

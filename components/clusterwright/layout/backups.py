"""Where a cluster's backups are."""

from collections.abc import Mapping
from typing import Any

from clusterwright.agent.settings import Location
from clusterwright.contract.backups import Store
from clusterwright.layout.names import bucket_name, s3_endpoint
from clusterwright.spec import AwsCluster
from clusterwright.spec.backup import Backup
from clusterwright.spec.cluster import ClusterSpec
from clusterwright.spec.flags import as_read

BUCKET_PURPOSE = "backups"


def location_of(spec: ClusterSpec[Any], cluster_id: str) -> Location:
    """The id matters only without `backup.bucket`. It then says whose bucket is meant."""
    backup = _settings(spec)
    home = spec.aws.region if isinstance(spec, AwsCluster) and not backup.endpoint else "us-east-1"
    region = backup.region or home
    bucket, _, folder = (backup.bucket or bucket_name(cluster_id, BUCKET_PURPOSE)).removeprefix("s3://").partition("/")
    return Location(
        endpoint=backup.endpoint or s3_endpoint(region),
        region=region,
        authority=backup.certificate_authority or "",
        bucket=bucket,
        prefix=folder and f"{folder}/",
    )


def store_of(spec: ClusterSpec[Any], cluster_id: str, secrets: Mapping[str, str]) -> Store:
    backup = _settings(spec)
    access, secret = (secrets[key.secret].strip() if key else "" for key in (backup.access_key, backup.secret_key))
    return Store(**location_of(spec, cluster_id), isAtAws=not backup.endpoint, accessKey=access, secretKey=secret)


def fixed_values(spec: ClusterSpec[Any]) -> dict[str, str]:
    """Returns what a snapshot's data depends on, by the key that sets it."""
    kubernetes = spec.kubernetes
    return {
        "cloud": spec.cloud,
        **kubernetes.ranges(),
        "kubernetes.cni": kubernetes.cni_name or "{url, sha256}",
        "kubernetes.encryption": str(bool(kubernetes.encryption)).lower(),
        "kubernetes.apiServerArgs.etcd-prefix": etcd_prefix(spec),
    }


def etcd_prefix(spec: ClusterSpec[Any]) -> str:
    return as_read(spec.kubernetes.api_server_args).get("etcd-prefix", "/registry")


def _settings(spec: ClusterSpec[Any]) -> Backup:
    assert isinstance(spec.backup, Backup)
    return spec.backup

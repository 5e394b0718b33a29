"""Backups as a user handles them, and snapshots that the agent's code stores with no cluster."""

import hashlib
import json
from base64 import b64decode

from clusterwright.agent import s3
from clusterwright.agent.storing import store_snapshot
from tests.support import checkers
from tests.support.policies import BORROWED_BUCKET, DEPLOYER
from tests.support.project import conditions_in

PASSPHRASE = "a passphrase that is long enough"


class FakeEtcd:
    def __init__(self, *pieces):
        """A piece that is an exception is raised."""
        self._pieces = pieces or (b"the database", hashlib.sha256(b"the database").digest())

    def revision(self):
        return 7

    def snapshot(self):
        for piece in self._pieces:
            if isinstance(piece, Exception):
                raise piece
            yield piece


def location_in(account, bucket, prefix=""):
    return {"endpoint": account.urls[0], "region": "us-west-2", "authority": "", "bucket": bucket, "prefix": prefix}


def plant_snapshot(location, cluster_id, recipient, *, etcd=None, version="1.34.3", key="FOREIGN", reason="manual"):
    metadata = {"name": "first", "labels": {"node-role.kubernetes.io/control-plane": ""}}
    status = {"nodeInfo": {"kubeletVersion": f"v{version}"}}
    node = {"metadata": metadata, "spec": {"podCIDR": "192.168.0.0/24"}, "status": status}
    settings = {"clusterId": cluster_id, "location": location, "recipient": recipient}
    bucket = s3.Bucket(location, lambda: s3.Key(key, "secret"))
    return store_snapshot(settings, reason, etcd or FakeEtcd(), [node], *checkers.age(), bucket)


def keys_in(account, bucket):
    return sorted(item["Key"] for item in account.s3.list_objects_v2(Bucket=bucket).get("Contents", ()))


def borrow_bucket(account, project):
    """Returns the `backup` block. The bucket and its folder are those that the documented policy names."""
    account.bucket("example-backups")
    account.limit(account.environment["AWS_ACCESS_KEY_ID"], (*DEPLOYER, BORROWED_BUCKET))
    project.run("pulumi", "config", "set", "--secret", "backupPassphrase", typed=PASSPHRASE)
    return {"bucket": "s3://example-backups/clusters", "passphrase": {"secret": "backupPassphrase"}}


def back_up(project):
    return project.json("clusterwright", "backup", "now", "--json")["name"]


def snapshots(project, *arguments):
    return [
        entry["name"] for entry in project.json("clusterwright", "backup", "list", "--json", *arguments)["snapshots"]
    ]


def backup_condition(project):
    return conditions_in(project.outputs())["BackupCurrent"]


def write_orders(cluster):
    assert cluster.kubectl("create", "namespace", "orders")
    assert cluster.kubectl("create", "configmap", "open", "--namespace=orders", "--from-literal=count=7")
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "card"}, "stringData": {"pin": "4711"}}
    assert cluster.kubectl("create", "--namespace=orders", "--filename=-", typed=json.dumps(secret))


def assert_orders_are_there(cluster):
    assert cluster.get("configmap/open", "--namespace=orders")["data"] == {"count": "7"}
    assert b64decode(cluster.get("secret/card", "--namespace=orders")["data"]["pin"]) == b"4711"


def revision(cluster):
    return int(json.loads(cluster.kubectl("get", "--raw=/api/v1/namespaces?limit=1"))["metadata"]["resourceVersion"])


def without_objects(account):
    return {kind: ids for kind, ids in account.inventory().items() if kind != "bucket-object"}

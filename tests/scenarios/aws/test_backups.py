"""Where backups go, who may touch them, and what stops a restore before it has stopped anything."""

import json

import pytest
from botocore.exceptions import ClientError
from pyrage import passphrase

from clusterwright.boot.pki import new_backup_keys
from tests.support.backups import (
    PASSPHRASE,
    backup_condition,
    borrow_bucket,
    keys_in,
    location_in,
    plant_snapshot,
    snapshots,
    without_objects,
)
from tests.support.policies import DEPLOYER, policy, statement
from tests.support.specs import merged, spec

WAITING = {"kubernetes": {"waitForReady": True}}


def recipient_of(project):
    (keys,) = (r for r in project.state("--show-secrets")["deployment"]["resources"] if r["type"].endswith(":Pki"))
    return json.loads(keys["outputs"]["files"]["plaintext"])["backup.pub"]


def restoring(base, **keys):
    return merged(base, WAITING | {"backup": {"restore": {"snapshot": "latest", **keys}}})


def test_the_clusters_own_bucket_is_written_by_control_planes_alone_and_outlives_all_but_destroy(account, project):
    project.configure(spec(1, 1)).up()
    outputs = project.outputs()
    cluster_id, (bucket,) = outputs["clusterId"], account.inventory()["bucket"]
    first, worker = (outputs["machines"][name]["id"] for name in ("control-plane-0", "general-0"))
    name = plant_snapshot(location_in(account, bucket), cluster_id, recipient_of(project), key=f"SANDBOX-{first}")
    place = {"Bucket": bucket, "Key": f"{cluster_id}/snapshots/{name}.db.gz.age"}
    for call in (account.client_on(first, "s3").get_object, account.client_on(worker, "s3").put_object):
        with pytest.raises(ClientError, match="AccessDenied"):
            call(**place)
    assert (snapshots(project), backup_condition(project)) == ([name], ("Unknown", "NotChecked"))
    assert f"{name} is whole" in project.run("clusterwright", "backup", "verify")
    assert "Cannot reach" in project.run("clusterwright", "backup", "now", fails=True)

    project.run("clusterwright", "audit", f"--id={cluster_id}", "--region=us-west-2", "--delete", "--yes")
    assert (account.inventory().keys(), snapshots(project)) == ({"bucket", "bucket-object"}, [name])
    project.destroy("--refresh")
    assert account.inventory() == {}


def test_a_borrowed_instance_profile_may_write_to_the_clusters_own_bucket(account, project):
    arn = account.role_with_profile("theirs")
    account.limit(account.environment["AWS_ACCESS_KEY_ID"], (*DEPLOYER, policy(statement("iam:PassRole", arn))))
    project.configure(spec(controlPlane={"machine": {"instanceProfile": {"name": "theirs"}}})).up()
    (first,), (bucket,) = account.instances(), account.inventory()["bucket"]
    cluster_id = project.outputs()["clusterId"]
    name = plant_snapshot(location_in(account, bucket), cluster_id, recipient_of(project), key=f"SANDBOX-{first}")
    with pytest.raises(ClientError, match="AccessDenied"):
        account.client_on(first, "s3").get_object(Bucket=bucket, Key=f"{cluster_id}/snapshots/{name}.json")
    project.preview("--refresh", "--expect-no-changes")


@pytest.mark.slow
def test_a_restore_that_cannot_work_is_refused_with_nothing_touched(account, project, new_project):
    base, bucket = spec(backup=borrow_bucket(account, project)), "example-backups"
    account.s3.put_object(Bucket=bucket, Key="clusters/theirs", Body=b"")
    empty = account.inventory()
    account.fault("PutObject", "deny")
    assert "Cannot write to s3://example-backups/clusters/" in project.configure(base).up(fails=True)
    assert account.inventory() == empty
    account.fault("PutObject", "off")
    project.up()
    cluster_id, built = project.outputs()["clusterId"], without_objects(account)
    folder = f"clusters/{cluster_id}"

    def plant(**more):
        return plant_snapshot(location_in(account, bucket, "clusters/"), cluster_id, recipient_of(project), **more)

    assert "There is no snapshot in s3://" in project.configure(restoring(base)).preview(fails=True)
    plant()
    heir = new_project("heir").configure(restoring(base, **{"from": cluster_id}))
    heir.run("pulumi", "config", "set", "--secret", "backupPassphrase", typed="the next passphrase")
    assert "backup.passphrase does not open" in heir.up(fails=True)
    project.run("pulumi", "config", "set", "--secret", "backupPassphrase", typed="the next passphrase")
    project.configure(base).up()
    sealed = account.s3.get_object(Bucket=bucket, Key=f"{folder}/keys.json.age")["Body"].read()
    assert "ca.key" in json.loads(passphrase.decrypt(sealed, "the next passphrase"))["files"]
    assert f"cluster {cluster_id} still has instance" in heir.up(fails=True)

    plant(version="1.35.0")
    assert "which is of Kubernetes 1.35.0" in project.configure(restoring(base)).preview(fails=True)
    account.s3.put_object(Bucket=bucket, Key=f"{folder}/snapshots/{plant()}.db.gz.age", Body=b"overwritten")
    assert "is damaged" in project.up(fails=True)
    project.configure(restoring(base, snapshot=plant()))
    account.fault("PutObject", "deny")
    assert "Cannot write to" in project.up(fails=True)
    account.fault("PutObject", "off")
    assert without_objects(account) == built
    assert not any(secret in project.stored_text() for secret in (PASSPHRASE, "AGE-SECRET-KEY", "X-Amz-Signature"))

    stored = keys_in(account, bucket)
    project.destroy()
    assert (without_objects(account), keys_in(account, bucket)) == ({"bucket": [bucket]}, stored)
    later = plant_snapshot(location_in(account, bucket, "clusters/"), "zzzzzzzzzzzz", new_backup_keys()["backup.pub"])
    assert snapshots(heir)[-1] == later
    assert "is whole" in heir.run("clusterwright", "backup", "verify")
    heir.configure(merged(restoring(base, **{"from": cluster_id}), {"kubernetes": {"podCidr": "100.64.0.0/16"}}))
    assert "must be 192.168.0.0/16, as in the cluster that is restored" in heir.preview(fails=True)

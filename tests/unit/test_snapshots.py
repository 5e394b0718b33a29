"""The agent stores snapshots in the emulator's S3 with a machine's rights, and the plugin reads them."""

import gzip
import io
import json
import random
import secrets
import subprocess
from functools import partial

import pytest
import urllib3
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError

from clusterwright.agent import s3
from clusterwright.agent.settings import Trouble
from clusterwright.agent.storing import remove_old
from clusterwright.aws.policies import backup_writer
from clusterwright.boot.pki import new_backup_keys
from clusterwright_provider.backups.bucket import BackupBucket
from clusterwright_provider.backups.snapshots import Snapshots
from clusterwright_provider.backups.stored_keys import read_keys
from clusterwright_provider.base.progress import Failure, Progress
from tests.support import checkers
from tests.support.account import Account
from tests.support.backups import PASSPHRASE, FakeEtcd, keys_in, location_in, plant_snapshot
from tests.support.policies import policy
from tests.support.project import REPOSITORY
from tests.support.sandboxes import deployers_sandbox

pytestmark = pytest.mark.xdist_group("snapshots")
ID, OTHER_ID = "0123456789ab", "ba9876543210"
IDENTITY, RECIPIENT = new_backup_keys().values()
FOLDER, OLD = f"prod/{ID}/snapshots/", "20200101T000000Z-scheduled"
PROGRESS = Progress(print, print, print)


@pytest.fixture(scope="module")
def account():
    with deployers_sandbox("aws") as sandbox:
        yield Account(sandbox.environment)


class Store:
    def __init__(self, account):
        self.account, self.name = account, account.bucket(secrets.token_hex(8))
        self.location = location_in(account, self.name, "prod/")
        account.limit("MACHINE", [policy(*backup_writer(self.location, ID))])
        self.plant = partial(plant_snapshot, self.location, ID, RECIPIENT, key="MACHINE")
        self.bucket = BackupBucket({**self.location, "isAtAws": False, "accessKey": "FOREIGN", "secretKey": "secret"})
        self.snapshots = Snapshots(self.bucket, ID)

    def read(self, key):
        return self.account.s3.get_object(Bucket=self.name, Key=key)["Body"].read()

    def write(self, key, content=b""):
        self.account.s3.put_object(Bucket=self.name, Key=key, Body=content)

    def uploads(self):
        return [item["Key"] for item in self.account.s3.list_multipart_uploads(Bucket=self.name).get("Uploads", ())]


@pytest.fixture
def store(account):
    return Store(account)


def test_a_snapshot_of_several_parts_opens_with_stock_tools_and_the_machine_cannot_read_it(store, account, tmp_path):
    data = random.Random(0).randbytes(9_000_000) + b"a plain Secret"
    name = store.plant(etcd=FakeEtcd(data))
    stored = store.read(key := f"{FOLDER}{name}.db.gz.age")
    (identity := tmp_path / "key").write_text(IDENTITY)
    opened = subprocess.run([*checkers.age(), "-d", "-i", identity], input=stored, capture_output=True, check=True)
    assert (gzip.decompress(opened.stdout) == data, b"a plain Secret" in stored) == (True, False)
    assert store.snapshots.verify(name, IDENTITY, PROGRESS)["bytes"] == len(data)
    machine = account.client("s3", "MACHINE")
    for call in (
        partial(machine.get_object, Key=key),
        partial(machine.put_object, Key=f"prod/{ID}/keys.json.age"),
        partial(machine.delete_object, Key=key.replace(ID, OTHER_ID)),
    ):
        with pytest.raises(ClientError, match="AccessDenied"):
            call(Bucket=store.name)


def test_a_snapshot_that_breaks_off_leaves_nothing(store, account):
    with pytest.raises(Trouble, match="broke off"):
        store.plant(etcd=FakeEtcd(random.Random(0).randbytes(9_000_000), Trouble("broke off")))
    assert (keys_in(account, store.name), store.uploads()) == ([], [])


def test_a_store_that_refuses_or_is_unreachable_is_named(store, account):
    account.limit("MACHINE", [])
    with pytest.raises(Trouble, match=rf"POST s3://{store.name}/{FOLDER}\S+ at \S+ failed \(AccessDenied"):
        store.plant()
    with pytest.raises(Trouble, match="Connection refused"):
        plant_snapshot(store.location | {"endpoint": "http://127.0.0.1:9"}, ID, RECIPIENT)


def test_a_store_in_another_region_is_refused_although_botocore_would_follow_it(store):
    def elsewhere(request, **_):
        body = b"<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-de</Region></Error>"
        return AWSResponse(request.url, 400, {}, urllib3.HTTPResponse(io.BytesIO(body), preload_content=False))

    store.bucket._own_client.meta.events.register("before-send", elsewhere)
    with pytest.raises(Failure, match=r"Set `backup\.region: eu-de`"):
        store.bucket.folders()


def test_retention_removes_only_this_clusters_snapshots_even_with_a_key_that_may_remove_any(store, account):
    folders = (f"prod/{OTHER_ID}/snapshots/", f"test/{ID}/snapshots/", f"{FOLDER}copies/", f"prod/{ID}/")
    foreign = [f"{folder}{OLD}{suffix}" for folder in folders for suffix in (".json", ".db.gz.age")]
    foreign += [f"{FOLDER}{OLD}.db", f"{FOLDER}README"]
    for key in (*foreign, f"{FOLDER}{OLD}.json", f"{FOLDER}{OLD}.db.gz.age"):
        store.write(key)
    for key in (foreign[1], f"{FOLDER}{OLD}.db.gz.age"):
        account.s3.create_multipart_upload(Bucket=store.name, Key=key)
    name = store.plant()
    settings = {"clusterId": ID, "location": store.location, "keepSeconds": 60}
    remove_old(settings, s3.Bucket(store.location, lambda: s3.Key("FOREIGN", "secret")))
    assert keys_in(account, store.name) == sorted([*foreign, f"{FOLDER}{name}.json", f"{FOLDER}{name}.db.gz.age"])
    assert store.uploads() == [foreign[1]]


def test_latest_passes_over_half_a_snapshot_and_the_one_that_a_restore_took(store):
    with pytest.raises(Failure, match="There is no snapshot in s3://"):
        store.snapshots.resolve("latest")
    last = "20200102T000000Z-before-restore"
    for file in (f"{OLD}.json", f"{OLD}.db.gz.age", f"{last}.json", f"{last}.db.gz.age", f"2021{OLD[4:]}.db.gz.age"):
        store.write(FOLDER + file)
    assert [store.snapshots.resolve(asked) for asked in ("latest", last)] == [OLD, last]
    with pytest.raises(Failure, match=f"The newest are {last}, {OLD}"):
        store.snapshots.resolve(f"2021{OLD[4:]}")


def described(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("suffix", "damage", "words"),
    [
        (".db.gz.age", lambda data: data[:-1], "is damaged: it does not decrypt"),
        (".db.gz.age", lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:], "is damaged: it does not decrypt"),
        (".db.gz.age", lambda _: b"", "is damaged: it does not decrypt"),
        (".json", described(sha256="0" * 64), "is damaged: it does not match its checksum"),
        (".json", described(sha256="$(reboot)"), "its description is unreadable"),
        (".json", lambda text: text[:9], "its description is unreadable"),
        (".json", described(clusterId=OTHER_ID), f"is not of cluster {ID}"),
        (".json", described(format=2), "has format 2, of a newer Clusterwright"),
    ],
)
def test_damage_is_found(store, suffix, damage, words):
    name = store.plant()
    store.write(key := FOLDER + name + suffix, damage(store.read(key)))
    with pytest.raises(Failure, match=words):
        store.snapshots.verify(name, IDENTITY, PROGRESS)


def test_backups_of_format_1_still_open(store):
    """Users' buckets hold such files. Never edit them."""
    stored = REPOSITORY / "tests" / "released" / "backups" / "1"
    for path in filter(lambda path: path.is_file(), stored.rglob("*")):
        store.write(f"prod/{path.relative_to(stored)}", path.read_bytes())
    with pytest.raises(Failure, match=r"backup\.passphrase does not open"):
        read_keys(store.bucket, ID, "another passphrase")
    keys = read_keys(store.bucket, ID, f"{PASSPHRASE}\n")
    description = store.snapshots.verify(store.snapshots.resolve("latest"), keys["files"]["backup.key"], PROGRESS)
    assert (description["nodes"], keys["fixed"]["cloud"]) == ({"first": "192.168.0.0/24"}, "aws")

"""Three agents rotate a key, beside API servers that load their files late and a client that keeps writing."""

import base64
import io
import json
import random
import time
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.error import HTTPError

import pytest

from clusterwright.agent import key_file
from clusterwright.agent.key_file import KeyFile
from clusterwright.agent.rotation import Rotation
from clusterwright.agent.rotation_messages import REQUEST, ROTATION, is_done, reports_in, seal
from clusterwright.agent.secret_keys import PLAIN, configuration, keys_in
from clusterwright.agent.settings import Trouble
from clusterwright.boot.pki import new_encryption_key
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.kubernetes import key_rotation

KEYS = {PLAIN: "", 1: new_encryption_key(), 2: new_encryption_key()}
NODES, MACHINES_SECRET = ["a", "b", "c"], "the key of etcd's CA"


class Killed(BaseException):
    pass


class Cluster:
    """It is each agent's API and etcd too. With `kills`, an agent may die at any call that it makes."""

    def __init__(self, folder, revisions, seed=0, kills=0.0):
        self.chance, self.kills = random.Random(seed), kills
        self.files = {node: folder / f"{node}.yaml" for node in NODES}
        self.loaded, self.texts, self.data, self.lease = {}, {}, {}, {}
        self.nodes, self.refused, self.prefix = list(NODES), set(), "/registry"
        for node, file in self.files.items():
            file.write_text(configuration({revision: KEYS[revision] for revision in revisions}))
            self.reload(node)
        self.secrets = {f"s{number}": revisions[0] for number in range(5)}

    def reload(self, node):
        self.loaded[node], self.texts[node] = list(keys_in(self.files[node])), self.files[node].read_text()

    def ask(self, revision, *, switches, key=None):
        sealed = seal(key or KEYS[revision], MACHINES_SECRET)
        self.request = {"id": f"{revision}{switches}", "revision": revision, "key": sealed, "switches": switches}
        self.request |= {"nodes": NODES, "port": 6443, "etcdPrefix": "/registry"}
        self.data[REQUEST] = json.dumps(self.request)

    def run(self, turns=3000):
        """Returns whether every agent has reported that it is done."""
        for _ in range(turns):
            node, event = self.chance.choice(NODES), self.chance.random()
            if event < 0.1:
                self.reload(node)
            elif event < 0.3:
                self.secrets[f"s{self.chance.randrange(20)}"] = self.loaded[node][0]
            else:
                with suppress(Killed):
                    self.agent(node).take_a_turn(dict(self.data))
            self.assert_readable()
            reports = reports_in(self.data, self.request)
            if all(node in reports and is_done(self.request, reports[node]["revisions"]) for node in NODES):
                return True
        return False

    def assert_readable(self):
        """An API server may restart at any moment, so its file counts as well as what it has loaded."""
        for node in NODES:
            assert set(self.secrets.values()) <= set(self.loaded[node]) & set(keys_in(self.files[node]))

    def troubles(self):
        return " ".join(report["trouble"] for report in reports_in(self.data, self.request).values())

    def agent(self, node):
        def metrics(port):
            self._may_die()
            at = time.time() + (1 if self.texts[node] == self.files[node].read_text() else -60)
            return [f'{key_file._RELOADED}status="success"}} {at}', f'{key_file._RELOADED}status="failure"}} 9e9']

        return Rotation(self, lambda: self, KeyFile(self.files[node], metrics), MACHINES_SECRET, node)

    def _may_die(self):
        if self.chance.random() < self.kills:
            raise Killed

    def call(self, method, path, body=None):
        self._may_die()
        name = path.rpartition("/")[2]
        if "/leases/" in path:
            self.lease = body or self.lease
            # A dead holder's Lease runs out.
            return {} if self.chance.random() < 0.1 else dict(self.lease)
        if "/configmaps/" in path:
            self.data |= body["data"]
        elif name in self.refused:
            raise HTTPError(path, 403, "Forbidden", {}, io.BytesIO(b'{"message": "a policy says no"}'))
        else:
            self.secrets[name] = self.loaded[self.chance.choice(NODES)][0]
        self._may_die()
        return {}

    def each(self, path, **selectors):
        return [{"metadata": {"name": name}} for name in self.nodes]

    def values_under(self, prefix):
        stored = {f"{self.prefix}/configmaps/kube-system/{ROTATION}": b"k8s"}
        for name, revision in self.secrets.items():
            form = b"k8s:enc:secretbox:v1:key%d:" % revision if revision else b"k8s\0"
            stored[f"{self.prefix}/secrets/shop/{name}"] = form + b"data"
        return ((path, value) for path, value in stored.items() if path.startswith(prefix))


@pytest.fixture(autouse=True)
def no_disk_waits(monkeypatch):
    monkeypatch.setattr(key_file.os, "fsync", lambda _: None)


@pytest.mark.parametrize(("start", "new"), [((1,), 2), ((PLAIN, 1), 1)], ids=["rotating", "switching on"])
@pytest.mark.parametrize("seed", range(15))
def test_every_server_reads_every_secret_at_every_moment_whenever_an_agent_is_killed(tmp_path, start, new, seed):
    cluster = Cluster(tmp_path, start, seed, kills=0.1)
    cluster.ask(new, switches=False)
    assert cluster.run()
    assert {tuple(revisions) for revisions in cluster.loaded.values()} == {(start[0], new)}
    cluster.ask(new, switches=True)
    assert cluster.run()
    assert (set(cluster.secrets.values()), list(cluster.loaded.values())) == ({new}, [[new]] * 3)
    assert [(keys_in(file), file.stat().st_mode & 0o777) for file in cluster.files.values()] == [
        ({new: KEYS[new]}, 0o600)
    ] * 3


def test_a_control_plane_that_was_joined_by_hand_and_has_no_agent_keeps_the_new_key_from_writing(tmp_path):
    cluster = Cluster(tmp_path, (1,))
    cluster.nodes.append("by-hand")
    cluster.ask(2, switches=True)
    assert not cluster.run(300)
    assert list(cluster.loaded.values()) == [[1, 2]] * 3


def test_the_old_key_stays_while_one_secret_cannot_be_written_again(tmp_path):
    cluster = Cluster(tmp_path, (1,))
    cluster.secrets["stuck"], cluster.refused = 1, {"stuck"}
    cluster.ask(2, switches=True)
    assert not cluster.run(500)
    assert "shop/stuck (403: a policy says no)" in cluster.troubles()
    cluster.refused = set()
    assert cluster.run()


def test_an_etcd_that_shows_none_of_the_clusters_data_is_no_proof_that_a_key_is_unused(tmp_path):
    cluster = Cluster(tmp_path, (1,))
    cluster.secrets["old"], cluster.prefix = 1, "/elsewhere"
    cluster.ask(2, switches=True)
    assert not cluster.run(500)
    assert "does not hold the cluster's data" in cluster.troubles()


def test_another_key_of_the_same_revision_is_never_replaced(tmp_path):
    cluster = Cluster(tmp_path, (2,))
    cluster.ask(2, switches=True, key=new_encryption_key())
    assert not cluster.run(50)
    assert "another key 2" in cluster.troubles()
    assert all(keys_in(file) == {2: KEYS[2]} for file in cluster.files.values())


def test_a_request_does_not_show_the_key_and_only_the_machines_secret_opens_it(tmp_path):
    cluster = Cluster(tmp_path, (1,))
    cluster.ask(2, switches=False)
    assert not any(form in cluster.data[REQUEST] for form in (KEYS[2], base64.b64decode(KEYS[2]).hex()))
    cluster.data[REQUEST] = json.dumps(cluster.request | {"key": seal(KEYS[2], "another cluster's")})
    assert not cluster.run(50)
    assert "cannot be opened" in cluster.troubles()


def test_a_file_that_no_reload_was_seen_for_is_written_again(tmp_path, monkeypatch):
    (path := tmp_path / "keys").write_text(before := configuration({1: KEYS[1]}))
    file, now = KeyFile(path, lambda port: ["process_start_time_seconds 1.7e+09"]), time.time()
    assert (file.is_loaded(6443), path.read_text()) == (False, before)
    monkeypatch.setattr(key_file.time, "time", lambda: now + 100)
    assert (file.is_loaded(6443), path.read_text() != before, file.keys()) == (False, True, {1: KEYS[1]})
    with pytest.raises(Trouble, match="does not reload"):
        file.is_loaded(6443)
    assert KeyFile(path, lambda port: [f"process_start_time_seconds {now + 50}"]).is_loaded(6443)


class Driven:
    """The API as `up` sees it. The agents take some turns between two of its calls."""

    def __init__(self, cluster, clock, turns=20):
        self.cluster, self.clock, self.turns = cluster, clock, turns

    def call(self, method, path):
        self.clock.now += 5
        if REQUEST in self.cluster.data:
            self.cluster.request = json.loads(self.cluster.data[REQUEST])
            self.cluster.run(self.turns)
        return {"data": dict(self.cluster.data)}

    def patch(self, path, changes):
        self.cluster.data = {key: text for key, text in (self.cluster.data | changes["data"]).items() if text}

    def rotate(self, *, switches):
        task = {"revision": 2.0, "key": KEYS[2], "switches": switches, "controlPlanes": NODES, "port": 6443}
        access = {"etcd": {"etcd/ca.key": MACHINES_SECRET}, "readySeconds": 600}
        key_rotation.rotate_key(self, Mock(), task | {"etcdPrefix": "/registry"}, access)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(key_rotation, "time", clock)
    return clock


def test_up_waits_for_each_stage_and_stops_at_a_secret_that_stays_refused(tmp_path, clock):
    api = Driven(cluster := Cluster(tmp_path, (1,)), clock)
    cluster.secrets["stuck"], cluster.refused = 1, {"stuck"}
    api.rotate(switches=False)
    assert list(cluster.loaded.values()) == [[1, 2]] * 3
    with pytest.raises(Failure, match=r"is held up\. On ., the API refuses .* shop/stuck"):
        api.rotate(switches=True)
    cluster.refused = set()
    api.rotate(switches=True)
    assert list(cluster.loaded.values()) == [[2]] * 3


def test_up_stops_if_no_agent_answers(tmp_path, clock):
    with pytest.raises(Failure, match="The agent on a, b, c does not answer"):
        Driven(Cluster(tmp_path, (1,)), clock, turns=0).rotate(switches=False)

"""A cluster of real etcd processes."""

import json
import shutil
import time
from contextlib import suppress
from datetime import datetime

import requests

from tests.integration.rig.loopback import ADDRESS, Process, direct_session, eventually, free_port, write_certificate
from tests.support import checkers


class Member:
    """The product reaches it over TLS, as on a real machine. The rig uses a second, plain port."""

    def __init__(self, name, folder):
        self.name, self.tls_port, self._folder = name, free_port(), folder
        self.url, self.peer_url = (f"http://{ADDRESS}:{free_port()}" for _ in range(2))
        self.id, self.log, self.process = "", folder / f"{name}.log", None
        self._flags = {}

    def start(self, **flags):
        """Without flags it starts again as it was, from its data."""
        self._flags = self._flags or {
            "name": self.name,
            "data-dir": self._folder / "data" / self.name,
            "listen-peer-urls": self.peer_url,
            "initial-advertise-peer-urls": self.peer_url,
            "listen-client-urls": f"{self.url},https://{ADDRESS}:{self.tls_port}",
            "advertise-client-urls": self.url,
            "cert-file": self._folder / "server.pem",
            "key-file": self._folder / "server.pem",
            "trusted-ca-file": self._folder / "ca.crt",
            "client-cert-auth": "true",
            "logger": "zap",
            "unsafe-no-fsync": "true",
            # With this check, etcd would itself refuse a dangerous removal, and hide that the product had asked for it.
            # It would also refuse any change for five seconds after a member has joined.
            "strict-reconfig-check": "false",
            **{name.replace("_", "-"): value for name, value in flags.items()},
        }
        self.process = Process(checkers.etcd(), self._flags, self.log)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process = None

    def ask(self, path, body=None):
        """None unless it answers with success."""
        with suppress(requests.RequestException), direct_session() as http:
            reply = http.request("GET" if body is None else "POST", self.url + path, json=body, timeout=30)
            return reply.json() if reply.ok else None
        return None

    def is_healthy(self):
        return bool(self.process) and self.ask("/health") is not None


class Etcd:
    def __init__(self, folder, pki):
        folder.mkdir()
        (folder / "ca.crt").write_text(pki["etcd/ca.crt"])
        write_certificate(folder / "server.pem", "localhost", pki["etcd/ca.crt"], pki["etcd/ca.key"])
        self._folder, self.members = folder, {}  # by name, with those that have left
        self.promotions = {}  # by name, when a learner became a voter

    def initialise(self, name):
        member = self.members[name] = Member(name, self._folder)
        member.start(initial_cluster=f"{name}={member.peer_url}")
        eventually(lambda: member.process.require_running() or member.is_healthy())
        member.id = self._listed()[0]["ID"]
        return member

    def add_learner(self, name):
        """As kubeadm does. False if etcd cannot take one yet."""
        member = Member(name, self._folder)
        if not (added := self._ask("/v3/cluster/member/add", {"peerURLs": [member.peer_url], "isLearner": True})):
            return False
        member.id, self.members[name] = added["member"]["ID"], member
        names = {other.id: other.name for other in self.members.values()}
        peers = ",".join(f"{names[item['ID']]}={item['peerURLs'][0]}" for item in added["members"])
        member.start(initial_cluster=peers, initial_cluster_state="existing")
        eventually(lambda: member.process.require_running() or member.ask("/v3/maintenance/status", {}))
        return True

    def promote(self, name):
        """False until it has caught up."""
        asked = time.time()
        if self._ask("/v3/cluster/member/promote", {"ID": self.members[name].id}):
            self.promotions[name] = asked
        return name in self.promotions

    def voters(self):
        """Their names, whether they are healthy or not. It waits for quorum."""
        return sorted(item["name"] for item in self._listed() if not item.get("isLearner"))

    def await_healthy(self, names):
        eventually(lambda: all(self.members[name].is_healthy() for name in names))

    def _listed(self):
        return eventually(lambda: self._ask("/v3/cluster/member/list", {}))["members"]

    def _ask(self, path, body):
        return next((member.ask(path, body) for member in self.members.values() if member.is_healthy()), None)

    def removals(self):
        """By name, when a member was removed. A new member logs old removals again, so the earliest entry counts."""
        lines = [line for member in self.members.values() for line in member.log.read_text().split("\n")[:-1]]
        entries = [json.loads(line) for line in lines if '"msg":"removed member"' in line]
        names = {f"{int(member.id):x}": member.name for member in self.members.values()}
        times = {}
        for entry in sorted(entries, key=lambda entry: entry["ts"]):
            times.setdefault(names[entry["removed-remote-peer-id"]], datetime.fromisoformat(entry["ts"]).timestamp())
        return times

    def close(self):
        for member in self.members.values():
            member.kill()
        shutil.rmtree(self._folder / "data", ignore_errors=True)  # each member reserves over 100 MB

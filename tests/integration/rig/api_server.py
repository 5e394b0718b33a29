"""A real kube-apiserver. No controller and no scheduler runs beside it."""

import json
import secrets
from contextlib import suppress

import requests

from tests.integration.rig.etcd import Etcd
from tests.integration.rig.loopback import ADDRESS, Process, direct_session, eventually, free_port, write_certificate
from tests.support import checkers

_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "Request", "verbs": ["create", "update", "patch", "delete"]},
    ],
}
RIG_USER = "rig"


class ApiServer:
    """It is slow to start, so all tests share it.

    It keeps its data in an etcd of its own, apart from the members that the control planes run. So it still answers
    when they lose quorum, and the product must notice that by itself.
    """

    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        self._http, self._store, self._process = direct_session(), None, None

    def start(self, pki, issuer_flags=("--service-account-issuer=https://kubernetes.default.svc",)):
        if self._process:
            return
        folder, token = self._folder, secrets.token_hex()
        files = {name: pki[name] for name in ("ca.crt", "sa.key")}
        files |= {"tokens.csv": f"{token},{RIG_USER},1,system:masters\n", "audit.json": json.dumps(_AUDIT_POLICY)}
        for name, text in files.items():
            (folder / name).write_text(text)
        certificate = write_certificate(folder / "server.pem", "*.lb.invalid", pki["ca.crt"], pki["ca.key"])
        self._store = Etcd(folder / "store", pki)
        self._flags = {
            "etcd-servers": self._store.initialise("store").url,
            "bind-address": ADDRESS,
            "advertise-address": ADDRESS,
            "secure-port": self.port,
            "endpoint-reconciler-type": "none",  # it would refuse a loopback address
            "tls-cert-file": certificate,
            "tls-private-key-file": certificate,
            "client-ca-file": folder / "ca.crt",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "allow-privileged": "true",  # as kubeadm has it
            "service-account-key-file": folder / "sa.key",
            "service-account-signing-key-file": folder / "sa.key",
            "service-cluster-ip-range": "10.96.0.0/12",
            "disable-admission-plugins": "ServiceAccount",  # no controller makes the accounts that it asks for
            "audit-policy-file": folder / "audit.json",
            "audit-log-path": folder / "audit.log",
        }
        self._http.verify, self._http.headers["Authorization"] = str(folder / "ca.crt"), f"Bearer {token}"
        self.restart(issuer_flags)

    def restart(self, issuer_flags):
        if self._process:
            self._process.kill()
        command = [*checkers.kube_apiserver(), *issuer_flags]
        self._process = Process(command, self._flags, self._folder / "kube-apiserver.log")
        eventually(self._is_ready)

    def _is_ready(self):
        self._process.require_running()
        with suppress(requests.ConnectionError):
            return all(self._send("GET", path).ok for path in ("/readyz", "/api/v1/namespaces/default"))
        return False

    def _send(self, method, path, **more):
        return self._http.request(method, f"https://{ADDRESS}:{self.port}{path}", timeout=60, **more)

    def _call(self, method, path, **more):
        reply = self._send(method, path, **more)
        assert reply.ok, f"{method} {path}: {reply.text}"
        return reply.json()

    def get(self, path):
        return self._call("GET", path)

    def has(self, path):
        return self._send("GET", path).ok

    def apply(self, path, item, manager):
        patch = {"Content-Type": "application/apply-patch+yaml"}
        return self._call("PATCH", path, json=item, headers=patch, params={"fieldManager": manager, "force": "true"})

    def create(self, path, name, metadata=None, **fields):
        return self._call("POST", path, json={"metadata": {"name": name, **(metadata or {})}, **fields})

    def set_status(self, path, **status):
        merge = {"Content-Type": "application/merge-patch+json"}
        return self._call("PATCH", f"{path}/status", json={"status": status}, headers=merge)

    def delete(self, path):
        """At once, and whether or not it exists. `path` may be a collection."""
        reply = self._send("DELETE", path, params={"gracePeriodSeconds": 0})
        assert reply.ok or reply.status_code == 404, f"DELETE {path}: {reply.text}"

    def writes(self):
        """The audit log's entry for each write that succeeded."""
        whole_lines = (self._folder / "audit.log").read_text().split("\n")[:-1]
        return [entry for entry in map(json.loads, whole_lines) if entry["responseStatus"]["code"] < 300]

    def close(self):
        if self._process:
            self._process.kill()
        if self._store:
            self._store.close()
        self._http.close()

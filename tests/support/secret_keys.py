"""What a booted cluster's etcd and API servers make of Secrets."""

import base64
import ctypes
import json
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager
from http.client import HTTPSConnection
from itertools import count, cycle
from pathlib import Path

import yaml

from clusterwright.agent.secret_keys import FILE, keys_in
from clusterwright_provider.kubernetes.api import tls_context

SECRETS = "/api/v1/namespaces/default/secrets"


def control_planes(project):
    return [machine for machine in project.outputs()["machines"].values() if machine["pool"] == "control-plane"]


def stored_forms(cluster):
    """Counts the Secrets in etcd's current data by the name of their key, or as `plain`."""
    ends = {"key": b"/registry/secrets/", "range_end": b"/registry/secrets0"}
    query = json.dumps({name: base64.b64encode(end).decode() for name, end in ends.items()})
    reply = json.loads(cluster.call_etcd(control_planes(cluster.project)[0]["node"], "/v3/kv/range", "--data", query))
    values = [base64.b64decode(pair["value"]) for pair in reply["kvs"]]
    return Counter(value.split(b":")[4].decode() if value.startswith(b"k8s:enc:") else "plain" for value in values)


def keys_on_machines(project):
    """Returns the revisions in each control plane's file, in order."""
    disks = (Path(project.environment["CLUSTERWRIGHT_MACHINES"], m["node"], "changes") for m in control_planes(project))
    return [list(keys_in(disk / FILE.lstrip("/"))) for disk in disks]


@contextmanager
def busy_with_secrets(project, servers, inside):
    """Each API server in turn writes a Secret, which every one then reads. Each also lists all Secrets.

    `servers` are hosts with their ports. The calls come from a machine of the cluster `inside`, because security groups
    let nothing else reach a single API server. Yields the statuses, counted.
    """
    config = yaml.safe_load(project.outputs()["kubeconfig"])
    given = config["clusters"][0]["cluster"] | config["users"][0]["user"]
    names = ("certificate-authority-data", "client-certificate-data", "client-key-data")
    tls = tls_context(*(base64.b64decode(given[name]).decode() for name in names))
    tls.check_hostname = False
    seen, stop = Counter(), threading.Event()

    def call(server, method, path, body=None):
        try:
            with closing(HTTPSConnection(*server, context=tls, timeout=20)) as connection:
                connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json"})
                reply = connection.getresponse()
                text = reply.read().decode()
        except OSError:
            seen["unreachable"] += 1
            return False
        seen["ok" if reply.status < 300 else f"{reply.status} {text[:300]}"] += 1
        return reply.status < 300

    machine = inside.running()[control_planes(project)[0]["node"]]

    def work():
        with Path(f"/proc/{machine.pid}/ns/net").open() as network:
            assert ctypes.CDLL(None).setns(network.fileno(), 0) == 0  # This moves only this thread.
        for number, writer in zip(count(), cycle(servers)):
            secret = {"metadata": {"name": f"busy-{time.time_ns()}"}, "stringData": {"number": str(number)}}
            if call(writer, "POST", SECRETS, secret):
                for reader in servers:
                    call(reader, "GET", f"{SECRETS}/{secret['metadata']['name']}")
            call(writer, "GET", "/api/v1/secrets")
            if stop.wait(0.5):
                return

    (thread := threading.Thread(target=work)).start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()
        print(dict(seen))

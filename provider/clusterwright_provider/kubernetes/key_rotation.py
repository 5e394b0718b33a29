"""Asks the agents for one stage of a rotation of the key for Secrets, and waits until each has reported it."""

import json
import secrets
import time

from clusterwright.agent.rotation_messages import REPORT, REQUEST, ROTATION, Request, is_done, reports_in, seal
from clusterwright.contract.steps import ClusterAccess, RotateKey
from clusterwright.layout.names import listed
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.kubernetes.api import Kubernetes
from clusterwright_provider.kubernetes.backup_agent import SEE_LOGS

_SHARED = f"/api/v1/namespaces/kube-system/configmaps/{ROTATION}"
_TROUBLE_SECONDS = 90  # A restart of an API server or a webhook has passed by then.
_SILENT_SECONDS = 5 * 60  # An agent has pulled its image and answered by then.
_REMEDY = (
    f"Every API server can still read every Secret. {SEE_LOGS} Remove the cause, or raise that machine's number under "
    "controlPlane.replace, and run `pulumi up` again."
)


def rotate_key(api: Kubernetes, progress: Progress, task: RotateKey, access: ClusterAccess) -> None:
    request = Request(
        id=secrets.token_hex(8),
        revision=int(task["revision"]),
        key=seal(task["key"], access["etcd"]["etcd/ca.key"]),
        switches=task["switches"],
        nodes=list(task["controlPlanes"]),
        port=int(task["port"]),
        etcdPrefix=task["etcdPrefix"],
    )
    text, untroubled_at, all_heard_at = json.dumps(request), time.monotonic(), time.monotonic()

    def attempt() -> None:
        nonlocal untroubled_at, all_heard_at
        data = api.call("GET", _SHARED).get("data", {})
        if data.get(REQUEST) != text:
            api.patch(_SHARED, {"data": {**{key: None for key in data if key.startswith(REPORT)}, REQUEST: text}})
        reports, now = reports_in(data, request), time.monotonic()
        troubles = [f"On {node}, {report['trouble']}." for node, report in reports.items() if report["trouble"]]
        silent = [node for node in request["nodes"] if node not in reports]
        untroubled_at, all_heard_at = untroubled_at if troubles else now, all_heard_at if silent else now
        if now - untroubled_at > _TROUBLE_SECONDS:
            raise Failure(f"The rotation to key {request['revision']} is held up. {troubles[0]} {_REMEDY}")
        if now - all_heard_at > _SILENT_SECONDS:
            raise Failure(f"The agent on {listed(silent)} does not answer, so the key is not rotated. {_REMEDY}")
        if silent:
            raise NotYet(f"the agent on {listed(silent)}")
        if busy := {node: one for node, one in sorted(reports.items()) if not is_done(request, one["revisions"])}:
            # The others wait for the machine that is furthest behind.
            node = min(busy, key=lambda node: busy[node]["waitsFor"].startswith("every API server"))
            trouble, awaited = busy[node]["trouble"], busy[node]["waitsFor"]
            raise NotYet(f"the agent on {node} ({trouble})" if trouble else f"{node}, which waits for {awaited}")

    poll_until(attempt, Wait(progress, access["readySeconds"], _REMEDY))
    if task["switches"]:
        progress.note(f"every Secret is under key {request['revision']}")

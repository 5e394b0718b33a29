"""Asks the agent for a snapshot, and reads its report. Both go through one ConfigMap."""

import json
import secrets
import time
from contextlib import suppress
from typing import cast

from clusterwright.agent.settings import BACKUPS, NAME, Report, Request
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.kubernetes.api import Item, Kubernetes, is_ready
from clusterwright_provider.kubernetes.cloud_controller import state_of

_SHARED = f"/api/v1/namespaces/kube-system/configmaps/{BACKUPS}"
_PODS, _LABEL = "/api/v1/namespaces/kube-system/pods", f"app.kubernetes.io/name={NAME}"
# A role's new rights take some seconds to hold, and after a failure another machine tries next.
_RETRY_SECONDS = 25
# An agent that renews the Lease may be uploading a large snapshot. Without that, we give up sooner.
_IDLE_SECONDS = 3 * 60
_LEASE = f"/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/{BACKUPS}"
SEE_LOGS = f"See `kubectl -n kube-system logs -l {_LABEL}`."


def read_report(api: Kubernetes) -> Report:
    return cast(Report, _read(api.find(_SHARED) or {}, "report"))


def take_snapshot(api: Kubernetes, progress: Progress, reason: str, seconds: float, settings: str = "") -> str:
    """Returns the snapshot's name. A Failure gives the cause, and the caller adds what to do about it."""
    request, first_failure, was_sent = _new_request(reason, settings), None, False
    heartbeat, last_sign = "", time.monotonic()

    def ask() -> str:
        nonlocal request, first_failure, was_sent, heartbeat, last_sign
        if (shared := api.find(_SHARED)) is None:
            raise Failure(f"The cluster has no agent: the ConfigMap kube-system/{BACKUPS} is missing.")
        report, pending = _read(shared, "report"), _read(shared, "request").get("id")
        if report.get("answered") == request["id"]:
            if report["snapshot"]:
                return str(report["snapshot"])
            first_failure = first_failure or time.monotonic()
            if time.monotonic() - first_failure > min(_RETRY_SECONDS, seconds / 2):
                raise Failure(f"The agent could not store a snapshot. {report['failure']}.")
            request, was_sent = _new_request(reason, settings), False
        # Someone else's request may have taken the place of ours. We let that one be answered first.
        if not was_sent or (pending != request["id"] and pending == report.get("answered")):
            api.patch(_SHARED, {"data": {"request": json.dumps(request)}})
            was_sent = True
        if (renewed := (api.find(_LEASE) or {}).get("spec", {}).get("renewTime", "")) != heartbeat:
            heartbeat, last_sign = renewed, time.monotonic()
        if any(map(is_ready, pods := api.list_all(_PODS, label_selector=_LABEL))):
            raise NotYet("the agent to store a snapshot")
        states = ", ".join(sorted({state_of(pod) for pod in pods})) or "missing"
        raise NotYet(f"the agent to start (its pods are {states})")

    def attempt() -> str:
        try:
            return ask()
        except NotYet as awaited:
            if time.monotonic() - last_sign > _IDLE_SECONDS:
                raise Failure(f"No agent has been at work while we waited for {awaited}. {SEE_LOGS}") from None
            raise

    return poll_until(attempt, Wait(progress, seconds, SEE_LOGS), 1)


def _new_request(reason: str, settings: str) -> Request:
    return Request(id=secrets.token_hex(8), reason=reason, settings=settings)


def _read(shared: Item, key: str) -> Item:
    with suppress(ValueError, TypeError):
        return dict(json.loads(shared.get("data", {}).get(key, "{}")))
    return {}

"""Waits for an add-on's objects to be healthy."""

import time
from collections.abc import Callable, Mapping

from clusterwright.addons.addon import POLICY_DELAY_SECONDS
from clusterwright.addons.objects import CRD, Key
from clusterwright_provider.addons.session import Session
from clusterwright_provider.addons.troubles import stop_if_hopeless
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.kubernetes.api import Item, Kubernetes, has_condition, is_ready

_STEADY_SECONDS = 10
_WITH_LASTING_PODS = ("Deployment", "StatefulSet", "DaemonSet", "Pod")


def await_healthy(session: Session, objects: Mapping[str, Item]) -> None:
    pending = [key for key in objects if Key.parse(key)[:2] in _CHECKS]

    def attempt() -> None:
        awaited = []
        for key in list(pending):
            # A Job may have been deleted because it had finished.
            if lacking := _lacking(session, key, if_gone="" if key.startswith("Job") else "to exist"):
                awaited.append(f"{key} {lacking}")
            else:
                pending.remove(key)
        if awaited:
            stop_if_hopeless(session.api, {key: objects[key] for key in pending})
            raise NotYet(", ".join(awaited[:3]))

    session.poll(attempt)
    if any(Key.parse(key).kind.endswith("AdmissionPolicyBinding") for key in objects):
        session.progress.pause(POLICY_DELAY_SECONDS, "the admission policies to take effect", session.wait.deadline)


def await_steady(session: Session, objects: Mapping[str, Item]) -> None:
    """A container with no readiness probe is ready from its start until it crashes, so one look proves nothing."""
    workloads = [
        key
        for key, item in objects.items()
        if Key.parse(key)[:2] in _CHECKS
        and item["kind"] in _WITH_LASTING_PODS
        and "helm.sh/hook" not in (item["metadata"].get("annotations") or {})
    ]
    ready_since: float | None = None

    def attempt() -> None:
        nonlocal ready_since
        if awaited := [f"{key} {lacking}" for key in workloads if (lacking := _lacking(session, key, if_gone=""))]:
            ready_since = None
            raise NotYet(", ".join(awaited[:3]))
        ready_since = ready_since or time.monotonic()
        if time.monotonic() < ready_since + _STEADY_SECONDS:
            raise NotYet(f"its pods to stay ready for {_STEADY_SECONDS}s")

    if workloads:
        session.poll(attempt)


def _lacking(session: Session, key: str, *, if_gone: str) -> str:
    """Returns what the object is still awaited to do, or nothing if it is healthy."""
    location = session.discovery.of_key(Key.parse(key))
    live = session.api.find(location.path) if location else None
    return _CHECKS[Key.parse(key)[:2]](session.api, live) if live else if_gone


def _rollout(live: Item, wanted: int, updated: int, ready: int) -> str:
    if live.get("status", {}).get("observedGeneration", 0) < live["metadata"]["generation"]:
        return "to begin its rollout"
    return (
        ""
        if min(updated, ready) >= wanted
        else f"to have its new pods ready ({max(min(updated, ready), 0)} of {wanted} are)"
    )


def _deployment(_: Kubernetes, live: Item) -> str:
    status = live.get("status", {})
    updated = status.get("updatedReplicas", 0)
    old = status.get("replicas", 0) - updated  # These count as available too, and would hide a new pod that fails.
    return (
        ""
        if live["spec"].get("paused")
        else _rollout(live, live["spec"]["replicas"], updated, status.get("availableReplicas", 0) - old)
    )


def _stateful_set(_: Kubernetes, live: Item) -> str:
    status, wanted, strategy = live.get("status", {}), live["spec"]["replicas"], live["spec"]["updateStrategy"]
    held_back = wanted if strategy["type"] == "OnDelete" else strategy.get("rollingUpdate", {}).get("partition", 0)
    return _rollout(live, wanted, status.get("updatedReplicas", 0) + held_back, status.get("readyReplicas", 0))


def _daemon_set(api: Kubernetes, live: Item) -> str:
    """A node that is down is not the add-on's fault, and must not keep the same `up` from replacing it."""
    status = live.get("status", {})
    wanted, ready = status.get("desiredNumberScheduled", 0), status.get("numberAvailable", 0)
    updated = (
        wanted if live["spec"]["updateStrategy"]["type"] == "OnDelete" else status.get("updatedNumberScheduled", 0)
    )
    if min(updated, ready) < wanted:
        wanted -= sum(map(_is_down, api.list_all("/api/v1/nodes")))
    return _rollout(live, wanted, updated, ready)


def _is_down(node: Item) -> bool:
    """A node that is merely not Ready may be waiting for this very add-on, as it does for a CNI."""
    return has_condition(node, "Ready", "Unknown")


def _job(_: Kubernetes, live: Item) -> str:
    if has_condition(live, "Failed"):
        raise Failure(
            f"The Job {live['metadata']['name']} has failed. Correct it, and give it a new name or delete it."
        )
    return "" if has_condition(live, "Complete") or live["spec"].get("suspend") else "to finish"


def _pod(_: Kubernetes, live: Item) -> str:
    return "" if is_ready(live) or live.get("status", {}).get("phase") == "Succeeded" else "to be ready"


_CHECKS: dict[tuple[str, ...], Callable[[Kubernetes, Item], str]] = {
    ("Deployment", "apps"): _deployment,
    ("StatefulSet", "apps"): _stateful_set,
    ("DaemonSet", "apps"): _daemon_set,
    ("Job", "batch"): _job,
    ("Pod", ""): _pod,
    (CRD, "apiextensions.k8s.io"): lambda _, live: "" if has_condition(live, "Established") else "to be established",
    ("APIService", "apiregistration.k8s.io"): lambda _, live: (
        "" if has_condition(live, "Available") else "to be available"
    ),
}

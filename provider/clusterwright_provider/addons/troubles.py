"""Finds out why an add-on's pods are not healthy."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from clusterwright.addons.objects import Key
from clusterwright.layout.names import printable
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Job", "Pod")
_LOOSEN = "give the add-on a looser podSecurity, such as privileged"
_MOST_EVENTS, _LONGEST_MESSAGE = 10, 400
_POD_SECURITY, _CRASHING = "violates PodSecurity", "Back-off restarting failed container"


def events_of(api: Kubernetes, objects: Mapping[str, Item]) -> str:
    """Returns the latest warnings about the add-on's workloads and their pods, as lines to add to an error."""
    lines, hint = dict[tuple[str, str], str](), ""
    with suppress(NotYet):
        for key, event in sorted(_warnings(api, objects), key=lambda found: found[1].get("lastTimestamp") or ""):
            message = printable(event.get("message", ""))[:_LONGEST_MESSAGE]
            about = "{kind} {namespace}/{name}".format(**event["involvedObject"])
            # A workload's pods mostly fail alike, so only its latest event of each reason is shown.
            lines[key, event.get("reason", "")] = f"  | {about}: {event.get('reason')}: {message}"
            if _CRASHING in message:
                logs = "kubectl logs --all-containers -n {namespace} {name}".format(**event["involvedObject"])
                hint = f"\nA container keeps crashing. To see why, run `{logs}`."
    return "\n".join(["", "Its pods' events:", *list(lines.values())[-_MOST_EVENTS:]]) + hint if lines else ""


def stop_if_hopeless(api: Kubernetes, objects: Mapping[str, Item]) -> None:
    """Raises Failure if waiting cannot help. An event may be left from an earlier attempt, so it is only a hint."""
    for key, event in _warnings(api, objects):
        pod, message = _pod_of(objects[key]), event.get("message", "")
        if _POD_SECURITY in message and (words := _refusal(api, Key.parse(key).namespace, pod)):
            raise Failure(f"No pod of {key} is allowed: it {words}. Change it, or {_LOOSEN}.")
        for image in (container.get("image") for container in pod.get("containers", ())):
            if event.get("reason") == "InspectFailed" and f'"{image}"' in message:
                raise Failure(f"{key} has the image {image}, which is not a valid name. Correct it.")


def _warnings(api: Kubernetes, objects: Mapping[str, Item]) -> Iterator[tuple[str, Item]]:
    """A workload's pods and ReplicaSets are named after it."""
    workloads = [key for key in map(Key.parse, objects) if key.kind in _WORKLOADS and key.namespace]
    workloads.sort(key=lambda key: -len(key.name))
    for namespace in sorted({key.namespace for key in workloads}):
        for event in api.list_all(f"/api/v1/namespaces/{namespace}/events", field_selector="type=Warning"):
            name = event["involvedObject"].get("name", "")
            if key := next(
                (k for k in workloads if k.namespace == namespace and f"{name}-".startswith(f"{k.name}-")), None
            ):
                event["involvedObject"] = {"kind": "", "namespace": namespace} | event["involvedObject"]
                yield str(key), event


def _pod_of(workload: Item) -> Item:
    spec = workload.get("spec") or {}
    pod = dict(spec if workload["kind"] == "Pod" else spec.get("template", {}).get("spec", {}))
    claimed = [{"name": claim["metadata"]["name"], "emptyDir": {}} for claim in spec.get("volumeClaimTemplates") or ()]
    return pod | {"volumes": [*(pod.get("volumes") or ()), *claimed]}


def _refusal(api: Kubernetes, namespace: str, pod: Item) -> str:
    """Asks whether Pod Security would refuse such a pod now. Nothing is created."""
    item = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "trial-"}, "spec": pod}
    try:
        api.call("POST", f"/api/v1/namespaces/{namespace}/pods", item, dry_run="All")
    except Denied as denied:
        return "".join(denied.words.partition(_POD_SECURITY)[1:])
    except Failure:
        return ""
    return ""

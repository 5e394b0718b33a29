"""Moves pods off nodes by eviction, which honours disruption budgets."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress

from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes, is_ready

_MOST_NAMED = 3
_ENDED = ("Succeeded", "Failed")
_REMEDY = (
    "The machine is kept. Give the pod somewhere to go, relax its PodDisruptionBudget, or raise rollout.drainTimeout. "
    "Then run `pulumi up` again."
)
_DETACH_REMEDY = (
    "The machine is kept, because ending it now could damage that volume. See the logs of the volume's CSI driver, "
    "and run `pulumi up` again."
)


def drain(api: Kubernetes, machines: Collection[Machine], progress: Progress, confirm: Callable[[], object]) -> None:
    """Cordons the nodes, evicts their pods, and calls `confirm` once those and their volumes have left.

    After a failure the nodes are uncordoned, because the user may decide not to go on with the change.
    """
    cordoned: set[str] = set()
    # The pods that each node had at first. Only these are evicted, as one that tolerates the cordon may keep returning.
    first_seen: dict[str, set[str]] = {}

    def attempt() -> None:
        nodes = {machine: node for machine in machines if (node := api.find(f"/api/v1/nodes/{machine.node}"))}
        for machine, node in nodes.items():
            if not node["spec"].get("unschedulable"):
                cordoned.add(machine.node)
                api.patch(f"/api/v1/nodes/{machine.node}", {"spec": {"unschedulable": True}})
        left = [
            f"{pod} to leave {machine}{why}"
            for machine, node in nodes.items()
            for pod, why in _evict(api, node, first_seen)
        ]
        if left:
            more = f", and {len(left) - _MOST_NAMED} more" if len(left) > _MOST_NAMED else ""
            raise NotYet(", ".join(left[:_MOST_NAMED]) + more)
        if attached := [f"volume {name} to detach from {machine}" for machine, name in _attached(api, nodes)]:
            raise NotYet(", ".join(attached[:_MOST_NAMED]), _DETACH_REMEDY)
        confirm()

    try:
        poll_until(attempt, Wait(progress, max(machine.drain_seconds for machine in machines), _REMEDY))
    except Failure:
        with suppress(NotYet):
            for name in cordoned:
                api.patch(f"/api/v1/nodes/{name}", {"spec": {"unschedulable": None}})
        raise


def _evict(api: Kubernetes, node: Item, first_seen: dict[str, set[str]]) -> list[tuple[str, str]]:
    """Returns each pod that is still on the node, with the reason if its eviction was refused. Those come first."""
    name, left = node["metadata"]["name"], []
    pods = api.call("GET", "/api/v1/pods", field_selector=f"spec.nodeName={name}")["items"]
    due = first_seen.setdefault(name, {pod["metadata"]["uid"] for pod in pods})
    for pod in (pod for pod in pods if pod["metadata"]["uid"] in due):
        metadata, why = pod["metadata"], ""
        named = {key: metadata[key] for key in ("name", "namespace")}
        if _belongs_to_node(pod) or (metadata.get("deletionTimestamp") and not is_ready(node)):
            continue  # a dead kubelet never confirms that a pod has ended
        if not metadata.get("deletionTimestamp"):
            eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": named}
            try:
                api.find("/api/v1/namespaces/{namespace}/pods/{name}/eviction".format(**named), "POST", eviction)
            except Denied as denied:
                why = f" ({denied.words})"
        left.append(("pod {namespace}/{name}".format(**named), why))
    return sorted(left, key=lambda entry: not entry[1])


def _attached(api: Kubernetes, nodes: Mapping[Machine, Item]) -> Iterator[tuple[Machine, str]]:
    """Yields the volumes that no pod of their node needs any more. A dead kubelet never lets go of one."""
    living = {m.node: m for m, node in nodes.items() if is_ready(node) and node["status"].get("volumesAttached")}
    attachments = api.list_all("/apis/storage.k8s.io/v1/volumeattachments") if living else ()
    for name, machine in living.items():
        held = {
            item["spec"]["source"].get("persistentVolumeName")
            for item in attachments
            if item["spec"]["nodeName"] == name
        }
        yield from ((machine, volume) for volume in sorted(held - {None} - _volumes_in_use(api, name)))


def _volumes_in_use(api: Kubernetes, node: str) -> set[str]:
    """The pods that a drain leaves, such as a DaemonSet's, keep theirs."""
    volumes = set()
    for pod in api.call("GET", "/api/v1/pods", field_selector=f"spec.nodeName={node}")["items"]:
        claims = f"/api/v1/namespaces/{pod['metadata']['namespace']}/persistentvolumeclaims"
        for volume in pod["spec"].get("volumes", ()) if pod["status"].get("phase") not in _ENDED else ():
            own = f"{pod['metadata']['name']}-{volume['name']}" if "ephemeral" in volume else ""
            if (name := volume.get("persistentVolumeClaim", {}).get("claimName", own)) and (
                claim := api.find(f"{claims}/{name}")
            ):
                volumes.add(claim["spec"].get("volumeName", ""))
    return volumes


def _belongs_to_node(pod: Item) -> bool:
    owners = {owner["kind"] for owner in pod["metadata"].get("ownerReferences", ()) if owner.get("controller")}
    return bool(owners & {"DaemonSet", "Node"}) or pod["status"].get("phase") in _ENDED

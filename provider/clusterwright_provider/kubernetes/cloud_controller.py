"""Whether the cloud controller has initialised a node, and what its pods are doing if it has not."""

from clusterwright_provider.kubernetes.api import Item, Kubernetes

_TAINT = "node.cloudprovider.kubernetes.io/uninitialized"


def is_initialised(node: Item) -> bool:
    """The CNI tolerates the taint, so a node can be Ready while it still accepts no ordinary pod."""
    return all(taint["key"] != _TAINT for taint in node["spec"].get("taints", ()))


def controller_remedy(api: Kubernetes, name: str) -> str:
    """`name` is the name of the controller's DaemonSet, which is also the label of its pods."""
    pods = api.list_all("/api/v1/namespaces/kube-system/pods", label_selector=f"app.kubernetes.io/name={name}")
    if not pods:
        look = f"The DaemonSet kube-system/{name} has no pod. See `kubectl -n kube-system describe daemonset {name}`."
    else:
        states = " ".join(f"Pod kube-system/{pod['metadata']['name']} is {state_of(pod)}." for pod in pods)
        look = f"{states} See `kubectl -n kube-system logs -l app.kubernetes.io/name={name}`."
    return f"Until then no ordinary pod runs there. {look} Fix its image or its rights, then run `pulumi up` again."


def state_of(pod: Item) -> str:
    status = pod.get("status", {})
    for container in status.get("containerStatuses", ()):
        if reason := container.get("state", {}).get("waiting", {}).get("reason"):
            return f"in {reason}, with the image {container['image']}"
    return str(status.get("phase", "Pending"))

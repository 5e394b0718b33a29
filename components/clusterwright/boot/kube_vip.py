"""The static pod with which one control plane at a time answers at a virtual IP."""

from clusterwright.addons.documents import to_yaml

IMAGE = "ghcr.io/kube-vip/kube-vip:v1.0.0"
_KUBECONFIG = "/etc/kubernetes/admin.conf"


def kube_vip_pod(address: str, port: int) -> str:
    """With no interface named, kube-vip takes that of the default route."""
    settings = {
        "address": address,
        "port": str(port),
        "vip_arp": "true",
        "vip_subnet": "32",
        "vip_leaderelection": "true",
        "cp_enable": "true",
        "cp_namespace": "kube-system",
    }
    node_name = {"name": "vip_nodename", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    container = {
        "name": "kube-vip",
        "image": IMAGE,
        "args": ["manager"],
        "env": [*({"name": name, "value": value} for name, value in settings.items()), node_name],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": _KUBECONFIG, "readOnly": True}],
    }
    pod = {
        "hostNetwork": True,
        # It elects a leader through this machine's own API server, as nobody holds the address yet.
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
        "priorityClassName": "system-node-critical",
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": _KUBECONFIG, "type": "File"}}],
    }
    metadata = {"name": "kube-vip", "namespace": "kube-system"}
    return to_yaml([{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}])

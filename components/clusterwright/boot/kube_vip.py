"""The kube-vip static pod, which holds the API's virtual IP on one control plane at a time."""

from clusterwright.addons.documents import to_yaml

IMAGE = "ghcr.io/kube-vip/kube-vip:v1.0.0"
_KUBECONFIG = "/etc/kubernetes/admin.conf"


def kube_vip_pod(address: str, port: int) -> str:
    """Returns the pod's manifest. It names no interface, so kube-vip uses the interface of the default route."""
    settings = {
        "address": address,
        "port": str(port),
        "vip_arp": "true",
        "vip_subnet": "32",
        "vip_leaderelection": "true",
        # These are seconds. With the defaults of 5, 3 and 1, etcd's pause for a new member would drop the address.
        "vip_leaseduration": "15",
        "vip_renewdeadline": "10",
        "vip_retryperiod": "2",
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
        # kube-vip elects its leader through the local API server, because no machine holds the virtual IP yet.
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
        "priorityClassName": "system-node-critical",
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": _KUBECONFIG, "type": "File"}}],
    }
    metadata = {"name": "kube-vip", "namespace": "kube-system"}
    return to_yaml([{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod}])

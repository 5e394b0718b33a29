"""The objects that `kubeadm init` leaves in a cluster, as far as a roll reads or changes them."""

import yaml

NODES = "/api/v1/nodes"
PODS, SYSTEM_PODS = (f"/api/v1/namespaces/{namespace}/pods" for namespace in ("default", "kube-system"))
CONFIG_MAPS, SYSTEM_CONFIG_MAPS = (f"/api/v1/namespaces/{space}/configmaps" for space in ("default", "kube-system"))
DAEMON_SETS = "/apis/apps/v1/namespaces/kube-system/daemonsets"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
_RBAC = "rbac.authorization.k8s.io"
_BINDINGS = f"/apis/{_RBAC}/v1/clusterrolebindings"
_ADMINS = "kubeadm:cluster-admins"


def initialise(api, configuration):
    """`configuration` is the text of the first machine's kubeadm.yaml. What an earlier test left is deleted first."""
    for path in (NODES, PODS, SYSTEM_PODS, CONFIG_MAPS, DAEMON_SETS, BUDGETS, f"{SYSTEM_CONFIG_MAPS}/kubeadm-config"):
        api.delete(path)
    for name in (_ADMINS, "kubeadm:apiserver-kubelet-client"):
        api.delete(f"{_BINDINGS}/{name}")

    role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    api.create(_BINDINGS, _ADMINS, roleRef=role, subjects=[{"apiGroup": _RBAC, "kind": "Group", "name": _ADMINS}])
    cluster = next(item for item in yaml.safe_load_all(configuration) if item["kind"] == "ClusterConfiguration")
    api.create(SYSTEM_CONFIG_MAPS, "kubeadm-config", data={"ClusterConfiguration": yaml.safe_dump(cluster)})
    labels = {"k8s-app": "kube-proxy"}
    container = {"name": "kube-proxy", "image": f"registry.invalid/kube-proxy:{cluster['kubernetesVersion']}"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    api.create(DAEMON_SETS, "kube-proxy", spec={"selector": {"matchLabels": labels}, "template": template})


def configured_version(api):
    text = api.get(f"{SYSTEM_CONFIG_MAPS}/kubeadm-config")["data"]["ClusterConfiguration"]
    return yaml.safe_load(text)["kubernetesVersion"]


def kube_proxy_version(api):
    pod = api.get(f"{DAEMON_SETS}/kube-proxy")["spec"]["template"]["spec"]
    return pod["containers"][0]["image"].rpartition(":")[2]


def finish_rollouts(api):
    """Does what the DaemonSet controller would in a cluster that has no node for them."""
    for daemons in api.get(DAEMON_SETS)["items"]:
        api.set_status(
            f"{DAEMON_SETS}/{daemons['metadata']['name']}", observedGeneration=daemons["metadata"]["generation"]
        )

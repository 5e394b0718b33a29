"""Runs on the machine that restores: makes a snapshot's data fit the cluster that it is now in.

Nothing else can reach the API yet. Every step can be repeated. It runs on the image's Python, from 3.9 on.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

Item = dict[str, Any]
SYSTEM = "/api/v1/namespaces/kube-system"
NOW = "gracePeriodSeconds=0"
RESTORING = "clusterwright/restoring"
NOT_FOR_JOINING = (
    "!(has(request.namespace) && request.namespace in ['kube-system','kube-public','kube-node-lease','kube-flannel'])"
    " && !(request.resource.resource in ['nodes','csinodes','certificatesigningrequests','clusterroles',"
    "'clusterrolebindings'])"
)


class Api:
    def __init__(self, kubectl: list[str]) -> None:
        self._kubectl = kubectl

    def run(self, *arguments: str, given: object = None) -> bytes:
        return subprocess.check_output([*self._kubectl, *arguments], input=json.dumps(given).encode(), timeout=900)

    def items(self, path: str) -> list[Item]:
        return list(json.loads(self.run("get", "--raw", path))["items"])

    def delete(self, path: str) -> None:
        self.run("delete", "--raw", path)

    def patch(self, kind: str, item: Item, changes: Item) -> None:
        name, namespace = item["metadata"]["name"], item["metadata"].get("namespace", "default")
        self.run("patch", kind, name, "-n", namespace, "--type=merge", "--patch-file=/dev/stdin", given=changes)

    def remove(self, kind: str, name: str, namespace: str = "kube-system") -> None:
        self.run("delete", kind, name, "-n", namespace, "--ignore-not-found", "--wait=false")

    def remove_at_once(self, kind: str, item: Item) -> None:
        """No controller gets to see the object go, and so none deletes what it stands for in the cloud."""
        self.patch(kind, item, {"metadata": {"finalizers": None}})
        self.remove(kind, item["metadata"]["name"], item["metadata"].get("namespace", "default"))


def replace_nodes(api: Api, plan: Item) -> None:
    """Forgets the old control planes, and registers the workers that joined after the snapshot."""
    ranges = {name: cidr for pool in plan["pools"] for name, cidr in pool["nodes"].items()}
    for node in api.items("/api/v1/nodes"):
        name, labels = node["metadata"]["name"], node["metadata"].get("labels", {})
        is_succeeded = name in ranges or node["spec"].get("podCIDR") in ranges.values()
        if "node-role.kubernetes.io/control-plane" in labels or is_succeeded:
            on_it = f"fieldSelector=spec.nodeName%3D{name}"
            for namespace in {pod["metadata"]["namespace"] for pod in api.items(f"/api/v1/pods?{on_it}")}:
                api.delete(f"/api/v1/namespaces/{namespace}/pods?{on_it}&{NOW}")
            api.remove_at_once("node", node)
    for pool in plan["pools"]:
        for name, cidr in pool["nodes"].items():
            metadata = {
                "name": name,
                "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **pool["labels"]},
                "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
            }
            spec = {"podCIDR": cidr, "taints": pool["taints"]}
            api.run("create", "-f", "-", given={"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec})


def relax_webhooks(api: Api) -> None:
    """A webhook's pods may need a node, so it must not keep nodes from joining. The gate undoes this."""
    condition = {"name": RESTORING, "expression": NOT_FOR_JOINING}
    for kind in ("validatingwebhookconfigurations", "mutatingwebhookconfigurations"):
        for item in api.items(f"/apis/admissionregistration.k8s.io/v1/{kind}"):
            for hook in item.get("webhooks", ()):
                hook["matchConditions"] = [*(c for c in hook.get("matchConditions", ()) if c != condition), condition]
            api.patch(kind, item, {"metadata": {"labels": {RESTORING: "true"}}, "webhooks": item.get("webhooks")})


def forget_machines(api: Api) -> None:
    for namespace in api.items("/api/v1/namespaces"):
        api.delete(f"/api/v1/namespaces/{namespace['metadata']['name']}/pods?{NOW}")
    api.delete("/api/v1/nodes")


def spare_volumes(api: Api, source: str) -> None:
    for attachment in api.items("/apis/storage.k8s.io/v1/volumeattachments"):
        api.remove_at_once("volumeattachment", attachment)
    note = {"annotations": {"clusterwright/restored-from": source}}
    for volume in api.items("/api/v1/persistentvolumes"):
        api.patch("pv", volume, {"metadata": note, "spec": {"persistentVolumeReclaimPolicy": "Retain"}})


def spare_balancers(api: Api, notes: Path) -> None:
    """A controller finds a balancer by its Service's uid, so each Service is made again, and gets a new one."""
    if not notes.exists():  # After a failure, a Service may exist only in this file.
        listed = api.items("/api/v1/services")
        notes.write_text(json.dumps([item for item in listed if item["spec"]["type"] == "LoadBalancer"]))
    uids = {}
    for service in json.loads(notes.read_text()):
        old = service["metadata"]
        path = f"/api/v1/namespaces/{old['namespace']}/services"
        for found in api.items(f"{path}?fieldSelector=metadata.name%3D{old['name']}"):
            api.remove_at_once("service", found)
        if not old.get("deletionTimestamp"):
            metadata = {key: old[key] for key in old.keys() - {"uid", "resourceVersion", "finalizers"}}
            stated = old.get("annotations", {})  # These two would name the old balancer.
            metadata["annotations"] = {k: stated[k] for k in stated if not k.endswith(("-lb-name", "balancer-name"))}
            made = api.run("create", "--raw", path, "-f", "-", given={"metadata": metadata, "spec": service["spec"]})
            uids[old["uid"]] = json.loads(made)["metadata"]["uid"]
    for inventory in api.items(f"{SYSTEM}/configmaps?labelSelector=clusterwright/inventory") if uids else ():
        text = re.sub("[0-9a-f-]{36}", lambda found: uids.get(found[0], found[0]), inventory["data"]["inventory"])
        api.patch("configmap", inventory, {"data": {"inventory": text}})


def rename_cluster(api: Api, old: str, new: str) -> None:
    """A controller takes every cloud object that is tagged with the name in its flags for its own."""
    for kind in ("deployments", "daemonsets", "statefulsets", "replicasets"):
        for item in api.items(f"/apis/apps/v1/{kind}"):
            template = json.dumps(item["spec"]["template"]["spec"])
            if old in template:
                api.patch(kind, item, {"spec": {"template": {"spec": json.loads(template.replace(old, new))}}})


def point_kube_proxy_at(api: Api, server: str) -> None:
    for item in api.items(f"{SYSTEM}/configmaps?fieldSelector=metadata.name%3Dkube-proxy"):
        text = re.sub(r"server: \S+", f"server: {server}", item["data"]["kubeconfig.conf"])
        api.patch("configmap", item, {"data": {"kubeconfig.conf": text}})


def main(plan_file: str, *kubectl: str) -> None:
    api, plan = Api(list(kubectl)), json.loads(Path(plan_file).read_text())
    # The agent would go by the settings and the key of its time. kubeadm writes the last two again, and joins wait.
    api.remove("daemonset", "clusterwright-agent")
    api.remove("configmap", "clusterwright-encryption")
    api.remove("configmap", "kubeadm-config")
    api.remove("configmap", "cluster-info", "kube-public")
    # Their holders are gone, and each new controller would otherwise wait for its lease to run out.
    for lease in ("kube-controller-manager", "kube-scheduler", "cloud-controller-manager"):
        api.remove("lease", lease)
    relax_webhooks(api)
    if not plan["source"]:
        replace_nodes(api, plan)
        return
    forget_machines(api)
    spare_volumes(api, plan["source"])
    if plan["hasBalancers"]:
        spare_balancers(api, Path(plan_file).with_name("services.json"))
    rename_cluster(api, plan["oldName"], plan["newName"])
    point_kube_proxy_at(api, plan["server"])


if __name__ == "__main__":
    main(*sys.argv[1:])

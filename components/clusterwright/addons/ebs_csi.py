"""The EBS CSI driver, with an encrypted gp3 class. Its controller uses the control planes' role."""

from clusterwright.addons.documents import Document
from clusterwright.addons.rbac import READ, Grant, account_with, binding, in_system, role
from clusterwright.addons.releases import Catalogue
from clusterwright.spec.addons import EbsCsiValues

CATALOGUE = Catalogue("The EBS driver", {0: "1.64.0"}, {})
CLUSTER_TAG = "ebs.csi.aws.com/cluster-name"  # The driver puts it on each volume.
_DRIVER, _CONTROLLER, _NODE, _STORAGE = "ebs.csi.aws.com", "ebs-csi-controller", "ebs-csi-node", "storage.k8s.io"
_SOCKET = "/csi/csi.sock"
_KUBELET = "/var/lib/kubelet"
_PLUGIN_FOLDER = f"{_KUBELET}/plugins/{_DRIVER}"
# The releases that the driver's makers ship with its release 1.64.
_SIDECARS = {"provisioner": "6.3.0", "attacher": "4.12.0", "resizer": "2.2.1", "node-driver-registrar": "2.17.0"}
_CONFINED = {"allowPrivilegeEscalation": False, "readOnlyRootFilesystem": True}
_CONTROLLERS_GRANTS: list[Grant] = [
    ("", ["persistentvolumes"], [*READ, "create", "patch", "delete"]),
    ("", ["persistentvolumeclaims"], [*READ, "update"]),
    ("", ["persistentvolumeclaims/status"], ["patch"]),
    ("", ["nodes", "pods"], READ),
    ("", ["events"], ["list", "watch", "create", "update", "patch"]),
    (_STORAGE, ["storageclasses", "csinodes", "volumeattributesclasses"], READ),
    (_STORAGE, ["volumeattachments"], [*READ, "patch"]),
    (_STORAGE, ["volumeattachments/status"], ["patch"]),
]


def objects(version: str, values: EbsCsiValues, region: str, controller_name: str) -> list[Document]:
    image = f"registry.k8s.io/provider-aws/aws-ebs-csi-driver:v{version}"
    is_default = {"storageclass.kubernetes.io/is-default-class": str(values.default_class).lower()}
    return [
        *account_with(_CONTROLLER, _CONTROLLERS_GRANTS),
        role("Role", _CONTROLLER, [("coordination.k8s.io", ["leases"], [*READ, "create", "update", "delete"])]),
        binding("Role", _CONTROLLER, _CONTROLLER),
        *account_with(_NODE, [("", ["nodes"], READ), (_STORAGE, ["csinodes"], ["get"])]),
        {
            "apiVersion": f"{_STORAGE}/v1",
            "kind": "CSIDriver",
            "metadata": {"name": _DRIVER},
            "spec": {"attachRequired": True, "fsGroupPolicy": "File"},
        },
        _daemon_set(_CONTROLLER, _controller(image, [f"--k8s-tag-cluster-id={controller_name}", *values.args], region)),
        _daemon_set(_NODE, _node(image)),
        {
            "apiVersion": f"{_STORAGE}/v1",
            "kind": "StorageClass",
            "metadata": {"name": "gp3", "annotations": is_default},
            "provisioner": _DRIVER,
            "parameters": {"type": "gp3", "encrypted": "true"},
            "volumeBindingMode": "WaitForFirstConsumer",  # A volume must be in the zone of its pod.
            "allowVolumeExpansion": True,
        },
    ]


def _controller(image: str, arguments: list[str], region: str) -> Document:
    driver = _container("driver", image, "controller", f"--endpoint=unix://{_SOCKET}", "--batching=true", *arguments)
    elected = "--leader-election=true"
    return {
        # Only the machine's own network reaches the metadata service, which hands out the role.
        "hostNetwork": True,
        "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
        "priorityClassName": "system-cluster-critical",
        "securityContext": {"runAsNonRoot": True, "runAsUser": 1000, "fsGroup": 1000},
        "containers": [
            driver | {"env": [{"name": "AWS_REGION", "value": region}]},
            _sidecar("provisioner", elected, "--timeout=60s", "--extra-create-metadata", "--default-fstype=ext4"),
            _sidecar("attacher", elected, "--timeout=6m"),
            _sidecar("resizer", elected, "--timeout=60s", "--handle-volume-inuse-error=false"),
        ],
        "volumes": [{"name": "socket", "emptyDir": {}}],
    }


def _node(image: str) -> Document:
    # It learns its instance and zone from its Node, because a pod cannot reach the metadata service.
    driver = _container("driver", image, "node", f"--endpoint=unix://{_SOCKET}", "--metadata-sources=kubernetes")
    driver["env"] = [{"name": "CSI_NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]
    driver["securityContext"] = {"privileged": True, "readOnlyRootFilesystem": True}
    driver["volumeMounts"] += [
        {"name": "kubelet", "mountPath": _KUBELET, "mountPropagation": "Bidirectional"},
        {"name": "devices", "mountPath": "/dev"},
    ]
    registrar = _sidecar("node-driver-registrar", f"--kubelet-registration-path={_PLUGIN_FOLDER}/csi.sock")
    registrar["volumeMounts"].append({"name": "registry", "mountPath": "/registration"})
    folders = {
        "socket": _PLUGIN_FOLDER,
        "kubelet": _KUBELET,
        "registry": f"{_KUBELET}/plugins_registry",
        "devices": "/dev",
    }
    return {
        "priorityClassName": "system-node-critical",
        "securityContext": {"runAsUser": 0, "runAsGroup": 0},
        "containers": [driver, registrar],
        "volumes": [
            {"name": name, "hostPath": {"path": path, "type": "DirectoryOrCreate"}} for name, path in folders.items()
        ],
    }


def _daemon_set(name: str, pod: Document) -> Document:
    labels = {"app.kubernetes.io/name": name}
    pod = {"serviceAccountName": name, "tolerations": [{"operator": "Exists"}], **pod}
    spec = {
        "selector": {"matchLabels": labels},
        "updateStrategy": {"rollingUpdate": {"maxUnavailable": "10%"}},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return in_system("apps/v1", "DaemonSet", name, spec=spec)


def _sidecar(name: str, *arguments: str) -> Document:
    image = f"registry.k8s.io/sig-storage/csi-{name}:v{_SIDECARS[name]}"
    return _container(name, image, f"--csi-address={_SOCKET}", *arguments)


def _container(name: str, image: str, *arguments: str) -> Document:
    return {
        "name": name,
        "image": image,
        "args": list(arguments),
        "resources": {"requests": {"cpu": "10m", "memory": "40Mi"}},
        "securityContext": _CONFINED,
        "volumeMounts": [{"name": "socket", "mountPath": "/csi"}],
    }

"""The manifest of IBM's cloud controller."""

import json
from collections.abc import Mapping

from clusterwright.addons.cloud_controller import GRANTS, controller_app, controller_objects
from clusterwright.addons.documents import to_yaml
from clusterwright.addons.rbac import READ, SYSTEM

POWERVS_IMAGE = "registry.k8s.io/capi-ibmcloud/powervs-cloud-controller-manager:ef83f3f"
_POWERVS_FOLDER = "/etc/cloud"


def powervs_cloud_controller(settings: Mapping[str, str], api_key: str, key_digest: str) -> str:
    """Returns the manifest as YAML. `settings` go in the `provider` section of the controller's configuration."""
    name = controller_app("powervs")
    provider = {"cluster-default-provider": "g2", "g2Credentials": f"{_POWERVS_FOLDER}/api-key", **settings}
    lines = ["[global]", "version = 1.1.0", "[kubernetes]", 'config-file = ""', "[provider]"]
    lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in provider.items()]
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": SYSTEM},
        "stringData": {"cloud.conf": "".join(f"{line}\n" for line in lines), "api-key": api_key.strip()},
    }
    container = {
        "image": POWERVS_IMAGE,
        "args": ["--cloud-provider=ibm", f"--cloud-config={_POWERVS_FOLDER}/cloud.conf"],
        "env": [{"name": "ENABLE_VPC_PUBLIC_ENDPOINT", "value": "true"}],
        "volumeMounts": [{"name": "config", "mountPath": _POWERVS_FOLDER, "readOnly": True}],
    }
    volumes = [{"name": "config", "secret": {"secretName": name}}]
    grants = [*GRANTS, ("", ["configmaps", "endpoints"], READ)]
    *others, daemons = controller_objects(name, container, grants, volumes=volumes)
    # The controller reads its key only as it starts. A changed annotation makes Kubernetes restart it.
    daemons["spec"]["template"]["metadata"]["annotations"] = {"clusterwright/api-key": key_digest}
    return to_yaml([secret, *others, daemons])

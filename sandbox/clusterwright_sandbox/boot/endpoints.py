"""Finds the API endpoints that no emulated cloud knows about, so that the sandbox can serve them itself.

These are kube-vip's virtual IP, as kube-vip's image cannot be pulled, and a load balancer that the user supplies.
"""

import re
from collections.abc import Iterable
from functools import cache

import yaml

from clusterwright.boot.kubeadm import BOOT_FOLDER, JOIN_KUBECONFIG
from clusterwright_sandbox.wanted import Balancer, Machine, Target

_CLOUD_BALANCER_SUFFIX = ".invalid"


def outside_the_cloud(machines: Iterable[Machine]) -> list[Balancer]:
    found: dict[tuple[str, int], Balancer] = {}
    for machine in machines:
        if (served := _api_endpoint(machine.user_data)) and not served[0].endswith(_CLOUD_BALANCER_SUFFIX):
            host, port, own_port = served
            target = Target(f"{host} {machine.id}", machine.address, own_port, own_port)
            found.setdefault((host, port), Balancer(host, port)).targets.append(target)
    return list(found.values())


@cache
def _api_endpoint(user_data: str) -> tuple[str, int, int] | None:
    """Returns the cluster endpoint's host and port, and the machine's own API server port.

    Returns None if the user data is not a control plane's.
    """
    try:
        written = {file["path"]: file["content"] for file in yaml.safe_load(user_data)["write_files"]}
        text = written[f"{BOOT_FOLDER}/kubeadm.yaml"] + written.get(JOIN_KUBECONFIG, "")
    except (yaml.YAMLError, LookupError, TypeError):
        return None
    endpoint = re.search(r'"(?:controlPlaneEndpoint|server)": "(?:https://)?([^":]+):(\d+)"', text)
    own_port = re.search(r'"bindPort": (\d+)', text)
    return (endpoint[1], int(endpoint[2]), int(own_port[1])) if endpoint and own_port else None

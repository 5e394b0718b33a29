"""Finds out whether the cluster which a new stack restores has stopped. Two copies would act on the same data."""

from contextlib import suppress

from clusterwright.boot.pki import admin_kubeconfig
from clusterwright.contract.backups import StoredKeys
from clusterwright.layout.names import controller_name
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.kubernetes.api import Kubernetes


def what_still_runs(keys: StoredKeys) -> tuple[list[str], list[str]]:
    """Also returns a warning if the old cluster's cloud cannot be asked, as when its region is down. It only reads."""
    scope, warnings, running = keys["scope"], [], []
    cluster_id = scope["clusterId"]
    try:
        cloud = backend_of(scope["cloud"]).machine_operations(scope, (), current_operation().progress)
        running = cloud.running_control_planes()
    except Failure as failure:
        warnings.append(
            f"The API of cluster {cluster_id} does not answer, but its machines could not be listed, so make sure "
            f"yourself that they stay off. {failure}"
        )
    return running or ([f"an API at {keys['server']}"] if _answers(keys) else []), warnings


def _answers(keys: StoredKeys) -> bool:
    """The new cluster may have the old one's virtual IP, and has its keys, so only the name tells them apart."""
    api = Kubernetes(admin_kubeconfig(keys["files"], "source", keys["server"]))
    with suppress(NotYet):
        found = api.call("GET", "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")
        return controller_name(keys["scope"]["clusterId"]) in found["data"]["ClusterConfiguration"].split()
    return False

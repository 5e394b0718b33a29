"""The add-ons that follow the cluster's version: kube-proxy, CoreDNS and the cloud controller."""

from collections.abc import Iterator

from clusterwright.addons.addon import CLOUD_CONTROLLER, COREDNS, KUBE_PROXY, Addon, Facts, system_rules
from clusterwright.addons.documents import Document
from clusterwright.addons.objects import objects_in
from clusterwright.addons.proxy import behind_proxy, with_proxy_identity
from clusterwright.contract.addons import Image
from clusterwright.spec import PowerVsCluster, Spec
from clusterwright.spec.findings import has_cloud_controller

# The version that kubeadm installs, by the minor version of Kubernetes.
_COREDNS = {31: "1.11.3", 32: "1.11.3", 33: "1.12.0", 34: "1.12.1", 35: "1.13.1", 36: "1.14.2", 37: "1.14.6"}


def system_addons(spec: Spec) -> Iterator[Addon]:
    version, rules = spec.kubernetes.version, system_rules(spec.kubernetes.ready_timeout)
    proxy = Image(kind="DaemonSet", name="kube-proxy", version=str(version), mayGoDown=True)
    yield Addon(KUBE_PROXY, f"kube-proxy {version}", str(version), rules, image=proxy, comes_with_cluster=True)
    dns = Image(kind="Deployment", name="coredns", version=coredns_version(version.minor), mayGoDown=False)
    yield Addon(COREDNS, f"CoreDNS for 1.{version.minor}", version.minor, rules, image=dns, comes_with_cluster=True)
    if has_cloud_controller(spec):
        key = spec.powervs.controller_api_key if isinstance(spec, PowerVsCluster) else None
        yield Addon(
            CLOUD_CONTROLLER,
            f"the cloud controller for {version}",
            with_proxy_identity(str(version), spec),
            rules,
            [lambda facts: behind_proxy(_controller(facts), spec)],
            secrets={"powervs.controllerApiKey": key.secret} if key else {},
            comes_with_cluster=True,
        )


def coredns_version(minor: int) -> str:
    return _COREDNS[min(minor, max(_COREDNS))]


def _controller(facts: Facts) -> list[Document]:
    return [item for text in facts.controller for item in objects_in(text, CLOUD_CONTROLLER)]

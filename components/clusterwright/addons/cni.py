"""The CNIs that `kubernetes.cni` can name."""

from dataclasses import dataclass

from clusterwright.spec import Spec
from clusterwright.spec.cluster import Download


@dataclass(frozen=True)
class Cni:
    download: Download
    # The range in the manifest, which is replaced by the cluster's own. Calico has none, as it reads kubeadm's.
    shipped_pod_range: str = ""


def _calico(tag: str, sha256: str) -> Cni:
    url = f"https://raw.githubusercontent.com/projectcalico/calico/{tag}/manifests/calico.yaml"
    return Cni(Download(url=url, sha256=sha256))


# Calico tests 3.31 with Kubernetes 1.32 to 1.35, and 3.32 with 1.34 to 1.36.
_CALICO = _calico("v3.32.1", "a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744")
_OLDER_CALICO = _calico("v3.31.3", "4b2e4053abc87427c214128f0e1b065d2f0dbadeb6be4ca3bdc6754e33af0ca7")
_LAST_MINOR_OF_OLDER_CALICO = 34
_FLANNEL = Cni(
    Download(
        url="https://raw.githubusercontent.com/flannel-io/flannel/v0.28.9/Documentation/kube-flannel.yml",
        sha256="e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0",
    ),
    shipped_pod_range="10.244.0.0/16",
)


def cni_of(spec: Spec) -> Cni | None:
    """Only a cluster's first machine applies the CNI, so a newer version here changes no existing cluster."""
    cni = spec.kubernetes.cni
    if isinstance(cni, Download):
        return Cni(cni)
    calico = _OLDER_CALICO if spec.kubernetes.version.minor <= _LAST_MINOR_OF_OLDER_CALICO else _CALICO
    return {"calico": calico, "flannel": _FLANNEL}.get(cni)

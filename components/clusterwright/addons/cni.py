"""The CNIs that `kubernetes.cni` can name."""

from dataclasses import dataclass

from clusterwright.spec import Spec
from clusterwright.spec.cluster import Download


@dataclass(frozen=True)
class Cni:
    download: Download
    # A script for `sed -E`, which adapts the manifest once its checksum is verified. The machine has to do this,
    # because the manifest is too large for a boot payload.
    edits: str = ""


# By itself Calico takes the first address that it finds, which may be that of a second NIC, or of a BMC's USB link.
_USE_NODE_ADDRESS = r"s/^( +)- name: IP$/\1- {name: IP_AUTODETECTION_METHOD, value: kubernetes-internal-ip}\n&/"
# flannel's one toleration is limited to this effect, so a NoExecute taint would leave a pool with no network.
_TOLERATE_EVERY_TAINT = "/^ +effect: NoSchedule$/d"


def _calico(tag: str, sha256: str) -> Cni:
    url = f"https://raw.githubusercontent.com/projectcalico/calico/{tag}/manifests/calico.yaml"
    return Cni(Download(url=url, sha256=sha256), _USE_NODE_ADDRESS)


# Calico tests 3.31 with Kubernetes 1.32 to 1.35, and 3.32 with 1.34 to 1.36.
_CALICO = _calico("v3.32.1", "a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744")
_OLDER_CALICO = _calico("v3.31.3", "4b2e4053abc87427c214128f0e1b065d2f0dbadeb6be4ca3bdc6754e33af0ca7")
_LAST_MINOR_OF_OLDER_CALICO = 34
_FLANNEL = Download(
    url="https://raw.githubusercontent.com/flannel-io/flannel/v0.28.9/Documentation/kube-flannel.yml",
    sha256="e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0",
)
_FLANNELS_OWN_RANGE = "10.244.0.0/16"  # Calico has none to replace, as it reads the pod range from kubeadm.


def cni_of(spec: Spec) -> Cni | None:
    """Only a cluster's first machine applies the CNI, so a newer version or edit here changes no existing cluster."""
    cni = spec.kubernetes.cni
    if isinstance(cni, Download):
        return Cni(cni)
    calico = _OLDER_CALICO if spec.kubernetes.version.minor <= _LAST_MINOR_OF_OLDER_CALICO else _CALICO
    flannel = Cni(_FLANNEL, f"s|{_FLANNELS_OWN_RANGE}|{spec.kubernetes.pod_cidr}|;{_TOLERATE_EVERY_TAINT}")
    return {"calico": calico, "flannel": flannel}.get(cni)

"""What the founding machine applies: the CNI, the cloud controller, then the user's manifests."""

from dataclasses import dataclass
from pathlib import Path

from clusterwright.spec import Problem, Spec, SpecError
from clusterwright.spec.cluster import Download
from clusterwright.spec.project_files import read_project_file

Manifest = str | Download  # the text itself, or where the machine gets it


@dataclass(frozen=True)
class Cni:
    download: Download
    shipped_pod_range: str = ""  # replaced by the cluster's; Calico reads kubeadm's instead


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
_LARGEST_MANIFEST = 2 * 1024 * 1024
_TOO_LARGE = "is too large for a boot payload; host it, and give {url, sha256}"


def cni_of(spec: Spec) -> Cni | None:
    """Only a cluster's first machine applies it, so a newer one here changes no cluster that exists."""
    cni = spec.kubernetes.cni
    if isinstance(cni, Download):
        return Cni(cni)
    calico = _OLDER_CALICO if spec.kubernetes.version.minor <= _LAST_MINOR_OF_OLDER_CALICO else _CALICO
    return {"calico": calico, "flannel": _FLANNEL}.get(cni)


def read_manifests(spec: Spec, project: Path) -> list[Manifest]:
    manifests: list[Manifest] = []
    problems = []
    for index, entry in enumerate(spec.kubernetes.manifests):
        try:
            is_file = isinstance(entry, str)
            manifests.append(
                read_project_file(project, str(entry), _LARGEST_MANIFEST, _TOO_LARGE) if is_file else entry
            )
        except ValueError as error:
            problems.append(Problem(f"kubernetes.manifests[{index}]", str(error), entry))
    if problems:
        raise SpecError(problems)
    return manifests

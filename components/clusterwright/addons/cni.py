"""The CNIs that `kubernetes.cni` can name."""

from clusterwright.addons.addon import CNI, Addon, system_rules
from clusterwright.addons.releases import Catalogue, Earlier, Minors
from clusterwright.contract.addons import DownloadPart
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.cluster import CniRelease, Kubernetes
from clusterwright.spec.download import Download

# Calico's makers test 3.31 with Kubernetes 1.32 to 1.35, and 3.32 with 1.34 to 1.36. We let the oldest of our series
# reach further back, and the newest further ahead, because there is no other to offer for those versions.
CATALOGUES = {
    "calico": Catalogue("Calico", {0: "3.31.3", 35: "3.32.1"}, {"3.31": Minors(31, 35), "3.32": Minors(34)}),
    "flannel": Catalogue("flannel", {0: "0.28.9"}, {}),
}
_URLS = {
    "calico": "https://raw.githubusercontent.com/projectcalico/calico/v{}/manifests/calico.yaml",
    "flannel": "https://raw.githubusercontent.com/flannel-io/flannel/v{}/Documentation/kube-flannel.yml",
}
_CHECKSUMS = {
    ("calico", "3.31.3"): "4b2e4053abc87427c214128f0e1b065d2f0dbadeb6be4ca3bdc6754e33af0ca7",
    ("calico", "3.32.1"): "a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744",
    ("flannel", "0.28.9"): "e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0",
}

# An edit is a regular expression and its replacement, which must mean the same to Python and to `sed -E`.
# By itself Calico takes the first address that it finds, which may be that of a second NIC, or of a BMC's USB link.
_USE_NODE_ADDRESS = (r"^( +)(- name: IP)$", r"\1- {name: IP_AUTODETECTION_METHOD, value: kubernetes-internal-ip}\n\1\2")
# flannel's one toleration is limited to this effect, so a NoExecute taint would leave a pool with no network.
_TOLERATE_EVERY_TAINT = ("^ +effect: NoSchedule$", "")
_FLANNELS_OWN_RANGE = "10.244.0.0/16"  # Calico has none to replace, as it reads the pod range from kubeadm.


def cni_addon(kubernetes: Kubernetes, earlier: Earlier) -> Addon | None:
    cni, name = kubernetes.cni, kubernetes.cni_name
    rules = system_rules(kubernetes.ready_timeout, upgrades_only=True)
    if isinstance(cni, Download):
        part = DownloadPart(url=cni.url, sha256=cni.sha256, edits=[])
        return Addon(CNI, cni.url, cni.sha256, rules, [part], comes_with_cluster=True)
    if name == "none":
        return None
    stated, catalogue = cni if isinstance(cni, CniRelease) else None, CATALOGUES[name]
    version = catalogue.choose(f"{CNI}.version", stated.version if stated else None, kubernetes.version.minor, earlier)
    if earlier.version not in ("", version) and not catalogue.minors_of(version).include(earlier.minor):
        message = f"{catalogue.name} {version} would be installed while the cluster still runs 1.{earlier.minor}"
        raise SpecError([Problem(CNI, f"{message}, which it does not support; state a version that supports both")])
    url = _URLS[name].format(version)
    if not (sha256 := (stated and stated.sha256) or _CHECKSUMS.get((name, version))):
        known = ", ".join(release for cni_name, release in _CHECKSUMS if cni_name == name)
        remedy = f"write {{name: {name}, version: {version}, sha256: …}} with that of {url}, or use one of {known}"
        raise SpecError([Problem(CNI, f"the checksum of {catalogue.name} {version} is not known here; {remedy}")])
    own_range = (_FLANNELS_OWN_RANGE, str(kubernetes.pod_cidr))
    part = DownloadPart(
        url=url, sha256=sha256, edits=[_USE_NODE_ADDRESS] if name == "calico" else [own_range, _TOLERATE_EVERY_TAINT]
    )
    return Addon(CNI, f"{catalogue.name} {version}", version, rules, [part], version=version, comes_with_cluster=True)

"""MetalLB, which gives Services on bare metal their addresses, and answers ARP for them."""

from collections.abc import Sequence

from clusterwright.addons.documents import Document
from clusterwright.addons.releases import Catalogue
from clusterwright.contract.addons import DownloadPart
from clusterwright.spec import Problem, SpecError

CATALOGUE = Catalogue("MetalLB", {0: "0.16.1"}, {})
_CHECKSUMS = {"0.16.1": "bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b"}
_URL = "https://raw.githubusercontent.com/metallb/metallb/v{}/config/manifests/metallb-native.yaml"


def download(version: str) -> DownloadPart:
    if version not in _CHECKSUMS:
        remedy = f"use {', '.join(_CHECKSUMS)}, or install MetalLB as a chart"
        raise SpecError([Problem("addons.metallb.version", f"its checksum is not known here; {remedy}", version)])
    return DownloadPart(url=_URL.format(version), sha256=_CHECKSUMS[version], edits=[])


def pool(addresses: Sequence[str]) -> list[Document]:
    common = {"apiVersion": "metallb.io/v1beta1", "metadata": {"name": "default", "namespace": "metallb-system"}}
    return [
        {**common, "kind": "IPAddressPool", "spec": {"addresses": list(addresses)}},
        {**common, "kind": "L2Advertisement", "spec": {"ipAddressPools": ["default"]}},
    ]

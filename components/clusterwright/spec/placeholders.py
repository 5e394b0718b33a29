"""The placeholders that `convert` writes for values that the manifests lack.

`validate` only warns of a placeholder, but a preview fails on it.
"""

from collections.abc import Iterator

from clusterwright.spec.addons import RemoteChart
from clusterwright.spec.cluster import MetalCluster, Spec
from clusterwright.spec.problems import Problem

CHECKSUM = "sha256:" + "deadbeef" * 8
CIPHERTEXT = "not-set-yet"
CHART_VERSION = "0.0.0-not-set-yet"
_MAC_PREFIX = "f6:11:ed:1d:"


def mac(number: int) -> str:
    return _MAC_PREFIX + (number % 2**16).to_bytes(2).hex(":")


def placeholders_in(spec: Spec) -> Iterator[Problem]:
    for name, addon in spec.addons.items():
        if isinstance(addon.chart, RemoteChart) and addon.chart.version == CHART_VERSION:
            remedy = "give the one that `helm list -A` shows in the old cluster"
            yield Problem(f"addons.{name}.chart.version", f"is a placeholder; {remedy}")
    if not isinstance(spec, MetalCluster):
        return
    for name, host in spec.metal.hosts.items():
        if host.boot_mac.startswith(_MAC_PREFIX):
            yield Problem(f"metal.hosts.{name}", "is a placeholder; give a real host's bootMac and bmc")
    for field, machine in spec.machines_by_field().items():
        if machine.image and machine.image.checksum == CHECKSUM:
            yield Problem(f"{field}.image.checksum", "is a placeholder; give sha256:, then what sha256sum prints")

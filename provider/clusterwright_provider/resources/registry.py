"""The plugin's resources, by the last part of their type token."""

import threading

from clusterwright.metal.marks import HOST_RESOURCE
from clusterwright_provider.aws.anchor import Anchor
from clusterwright_provider.aws.balancer_subnets import BalancerSubnets
from clusterwright_provider.aws.boot_payload import BootPayload
from clusterwright_provider.aws.lookups import LaunchLookup, NetworkLookup
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Resource
from clusterwright_provider.base.run import Run
from clusterwright_provider.resources.certificates import Certificates
from clusterwright_provider.resources.founder import FirstBoot, Founder
from clusterwright_provider.resources.guard import Guard
from clusterwright_provider.resources.identity import Identity
from clusterwright_provider.resources.keys import Kubeconfig, Pki
from clusterwright_provider.resources.steps import Gate, Step


class Resources:
    def __init__(self) -> None:
        self._run, self._lock = Run(), threading.Lock()
        self._known: dict[str, Resource] = {
            "Identity": Identity(),
            "Guard": Guard(self._run),
            "Settings": Resource(),
            "Anchor": Anchor(),
            "Pki": Pki(),
            "Kubeconfig": Kubeconfig(),
            "FirstBoot": FirstBoot(),
            "Founder": Founder(),
            "Gate": Gate(),
            "Step": Step(),
            "Certificates": Certificates(),
            "AwsNetworkLookup": NetworkLookup(),
            "AwsLaunchLookup": LaunchLookup(),
            "AwsBalancerSubnets": BalancerSubnets(),
            "AwsBootPayload": BootPayload(),
        }

    def __getitem__(self, kind: str) -> Resource:
        with self._lock:
            if kind.startswith("PowerVs") and kind not in self._known:  # a stack imports only its own cloud's libraries
                from clusterwright_provider.powervs.resources import powervs_resources

                self._known = powervs_resources(self._run) | self._known
            if kind == HOST_RESOURCE and kind not in self._known:
                from clusterwright_provider.metal.resource import MetalHost

                self._known[kind] = MetalHost(self._run)
        if kind not in self._known:
            raise Failure(f"This release of Clusterwright has no resource {kind}; upgrade it.")
        return self._known[kind]

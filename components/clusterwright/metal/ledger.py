"""The identity and the guards around a set of hosts."""

from collections.abc import Iterator

import pulumi

from clusterwright.common.ledger import Ledger
from clusterwright.contract.ownership import GUARD, IdentityInputs, Where
from clusterwright.engine.resources import call_plugin
from clusterwright.metal import marks
from clusterwright.metal.contract import GET_HOSTS, HOST, HostInIronic, HostsArguments
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.cluster import SlowTeardown, Teardown
from clusterwright.spec.metal import ironic_in_environment, ironic_url
from clusterwright.spec.metal_transport import transport_problems


class MetalLedger(Ledger):
    """Claims hosts under one random id. `ironic` is Ironic's URL, and defaults to OS_ENDPOINT.

    The URL must use TLS, unless it is on loopback or `allow_http` is given.
    """

    def __init__(
        self,
        name: str,
        *,
        ironic: str | None = None,
        allow_http: bool = False,
        cluster_name: str | None = None,
        teardown: Teardown | None = None,
        protect: bool = False,
        parent: pulumi.Resource | None = None,
    ) -> None:
        self.ironic, self.cluster_name = _checked_url(ironic), cluster_name or name
        if not allow_http and (problems := list(transport_problems(ironic, "give MetalLedger allow_http=True"))):
            raise pulumi.RunError(str(SpecError(problems)))
        self.teardown = teardown or SlowTeardown()
        super().__init__(
            name,
            IdentityInputs(cloud="metal", region="", expectedAccount="", where=Where(ironic=self.ironic)),
            marks.LAYERS,
            tags={},
            teardown=self.teardown,
            opts=pulumi.ResourceOptions(parent=parent, protect=protect),
        )

    @property
    def was_complete(self) -> bool:
        """Whether the state shows that the first `up` has finished, and that no destroy has begun.

        The last guard tells us both: the first `up` records it after every host, and a destroy deletes it before any.
        """
        return self.recorded.get(GUARD, f"{self._name}-after-{marks.LAYERS[-1]}") is not None

    def hosts_in_ironic(self, cluster_id: str) -> dict[str, HostInIronic]:
        """Returns what Ironic shows of each host that the cluster has claimed, by host name."""
        return call_plugin(GET_HOSTS, HostsArguments(ironic=self.ironic, clusterId=cluster_id))["hosts"]

    def recorded_keys(self) -> Iterator[str]:
        """A host's key is its boot MAC, which stays the same even if its node is deleted and enrolled again."""
        return (outputs["bootMac"] for _, outputs in self.recorded.all(HOST))


def _checked_url(given: str | None) -> str:
    if not (url := given or ironic_in_environment()):
        raise SpecError([Problem("metal.ironic.url", "is not set, and neither is OS_ENDPOINT; set one of them")])
    try:
        return ironic_url(url)
    except ValueError as error:
        raise SpecError([Problem("metal.ironic.url" if given else "OS_ENDPOINT", str(error))]) from None

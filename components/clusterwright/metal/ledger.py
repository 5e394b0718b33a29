"""The identity and the guards around a set of hosts."""

from collections.abc import Iterator
from typing import Any

import pulumi

from clusterwright.common.ledger import Ledger
from clusterwright.contract.base import type_token
from clusterwright.metal import marks
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.cluster import SlowTeardown, Teardown
from clusterwright.spec.metal import ironic_in_environment, ironic_url
from clusterwright.spec.metal_transport import transport_problems

HOST_TYPE = type_token(marks.HOST_RESOURCE)


class MetalLedger(Ledger):
    """Claims hosts under one random id. `ironic` is a URL, and by default OS_ENDPOINT.

    Unless it is on loopback it must use TLS, or `allow_http` be given.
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
            {"cloud": "metal", "region": "", "expectedAccount": "", "where": {"ironic": self.ironic}},
            marks.LAYERS,
            tags={},
            teardown=self.teardown,
            opts=pulumi.ResourceOptions(parent=parent, protect=protect),
        )

    @property
    def was_complete(self) -> bool:
        """The last guard is the last thing that a first `up` records, and the first that a destroy deletes."""
        return self.recorded.get(type_token("Guard"), f"{self._name}-after-{marks.LAYERS[-1]}") is not None

    def hosts_in_ironic(self, cluster_id: str) -> dict[str, Any]:
        """By name: the `deployment` on each claimed host, whether that is `running`, and whether a disk is `used`.

        Also its `disks`, and the record of their `history`.
        """
        arguments = {"ironic": self.ironic, "clusterId": cluster_id}
        reply: Any = pulumi.runtime.invoke(type_token(marks.HOSTS_FUNCTION), arguments).value
        if reply["error"]:
            raise pulumi.RunError(reply["error"])
        return dict(reply["hosts"])

    def recorded_keys(self) -> Iterator[str]:
        """A host's key is its MAC, which outlasts its node."""
        return (outputs["bootMac"] for token, _, outputs in self.recorded if token == HOST_TYPE)


def _checked_url(given: str | None) -> str:
    if not (url := given or ironic_in_environment()):
        raise SpecError([Problem("metal.ironic.url", "is not set, and neither is OS_ENDPOINT; set one of them")])
    try:
        return ironic_url(url)
    except ValueError as error:
        raise SpecError([Problem("metal.ironic.url" if given else "OS_ENDPOINT", str(error))]) from None

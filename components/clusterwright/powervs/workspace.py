"""The workspace, and the machines' network in it."""

from typing import Any

import pulumi

from clusterwright.engine.resources import later
from clusterwright.powervs import marks
from clusterwright.powervs.contract.workspace import (
    DHCP_SERVER,
    WORKSPACE,
    DhcpServerInputs,
    WorkspaceInputs,
    WorkspaceWork,
)
from clusterwright.powervs.dns import default_dns_server
from clusterwright.powervs.ledger import PowerVsLedger


class Workspace(pulumi.ComponentResource):
    """A workspace, whose Power Edge Router becomes active some minutes after the workspace does."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        wait_for_router: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """Without `wait_for_router`, the outputs resolve before the router is active, so an import starts sooner.

        `DhcpNetwork` and `TransitGateway` wait for the router themselves. Another provider's resources may not.
        """
        super().__init__("clusterwright:powervs:Workspace", name, None, opts)
        common = ledger.common_inputs(marks.WORKSPACE, name, ledger.zone)
        inputs: WorkspaceInputs = {**common, "resourceGroupId": later(ledger.resource_group_id)}
        work = WorkspaceWork(waitForRouter=wait_for_router)
        if not wait_for_router:  # Otherwise a ready workspace's router has worked, and anything may depend on it.
            work |= _disposable_contents(name, ledger)
        workspace = ledger.own(marks.WORKSPACE, name, self, inputs, work=work)
        self.workspace_id: pulumi.Output[str] = workspace.output(lambda out: out["key"])
        self.crn: pulumi.Output[str] = workspace.output(lambda out: out["crn"])
        self.register_outputs({})


def _disposable_contents(name: str, ledger: PowerVsLedger) -> WorkspaceWork:
    """Lets the plugin replace a workspace whose router has failed, unless the state has a network or machine in it."""
    if not (workspace := ledger.recorded.get(WORKSPACE, name)):
        return {}

    def keys(*kinds: marks.Kind[Any, Any, Any]) -> list[str]:
        objects = (outputs for kind in kinds for _, outputs in ledger.recorded.all(kind.contract))
        return [outputs["key"] for outputs in objects if outputs["place"] == f"{ledger.zone}/{workspace['key']}"]

    if keys(marks.DHCP_SERVER, marks.MACHINE):
        return {}
    return {"disposable": keys(marks.IMAGE, marks.SSH_KEY, marks.PLACEMENT_GROUP)}


class DhcpNetwork(pulumi.ComponentResource):
    """A DHCP server and its network, which IBM creates and deletes together."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        workspace_id: pulumi.Input[str],
        cidr: pulumi.Input[str],
        dns_server: pulumi.Input[str] | None = None,
        snat: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:DhcpNetwork", name, None, opts)
        if dns_server is None:
            recorded = ledger.recorded.get(DHCP_SERVER, name)
            dns_server = default_dns_server(snat=snat, recorded=recorded.get("dnsServer") if recorded else None)
        common = ledger.common_inputs(marks.DHCP_SERVER, name, ledger.inside(workspace_id))
        inputs: DhcpServerInputs = {**common, "cidr": later(cidr), "dnsServer": later(dns_server), "snat": snat}
        server = ledger.own(marks.DHCP_SERVER, name, self, inputs)
        self.server_id: pulumi.Output[str] = server.output(lambda out: out["key"])
        self.network_id: pulumi.Output[str] = server.output(lambda out: out["networkKey"])
        self.register_outputs({})

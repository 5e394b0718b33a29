"""The workspace, and the machines' network in it."""

import pulumi

from clusterwright.engine.resources import later
from clusterwright.powervs import marks
from clusterwright.powervs.contract.workspace import DHCP_SERVER, DhcpServerInputs, WorkspaceInputs
from clusterwright.powervs.dns import default_dns_server
from clusterwright.powervs.ledger import PowerVsLedger


class Workspace(pulumi.ComponentResource):
    """A workspace, which is ready only when its Power Edge Router is ready too."""

    def __init__(self, name: str, ledger: PowerVsLedger, *, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("clusterwright:powervs:Workspace", name, None, opts)
        common = ledger.common_inputs(marks.WORKSPACE, name, ledger.zone)
        inputs: WorkspaceInputs = {**common, "resourceGroupId": later(ledger.resource_group_id)}
        workspace = ledger.own(marks.WORKSPACE, name, self, inputs)
        self.workspace_id: pulumi.Output[str] = workspace.output(lambda out: out["key"])
        self.crn: pulumi.Output[str] = workspace.output(lambda out: out["crn"])
        self.register_outputs({})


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

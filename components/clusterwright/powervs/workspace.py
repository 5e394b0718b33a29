"""The workspace, and the machines' network in it."""

import pulumi

from clusterwright.powervs import marks
from clusterwright.powervs.ledger import PowerVsLedger


class Workspace(pulumi.ComponentResource):
    """A workspace, which is ready only when its edge router is."""

    def __init__(self, name: str, ledger: PowerVsLedger, *, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("clusterwright:powervs:Workspace", name, None, opts)
        workspace = ledger.own(marks.WORKSPACE, name, self, ledger.zone, {"resourceGroupId": ledger.resource_group_id})
        self.workspace_id: pulumi.Output[str] = workspace.output("key")
        self.crn: pulumi.Output[str] = workspace.output("crn")
        self.register_outputs({})


class DhcpNetwork(pulumi.ComponentResource):
    """A DHCP server and its network, which come and go together."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        workspace_id: pulumi.Input[str],
        cidr: pulumi.Input[str],
        dns_server: pulumi.Input[str] = "9.9.9.9",
        snat: bool = True,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:DhcpNetwork", name, None, opts)
        inputs = {"cidr": cidr, "dnsServer": dns_server, "snat": snat}
        server = ledger.own(marks.DHCP_SERVER, name, self, ledger.inside(workspace_id), inputs, ["networkKey"])
        self.server_id: pulumi.Output[str] = server.output("key")
        self.network_id: pulumi.Output[str] = server.output("networkKey")
        self.register_outputs({})

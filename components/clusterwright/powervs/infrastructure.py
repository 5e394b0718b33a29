"""The parts of a PowerVS cluster that exist even when it has no machines."""

from collections.abc import Sequence
from typing import Any

import pulumi

from clusterwright.engine.private import detached, is_preview
from clusterwright.engine.resources import later
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.powervs.balancer import ApiBalancer, SecurityGroup
from clusterwright.powervs.contract.lookups import RANGE_CHECK, LookupWork, RangeCheckValues
from clusterwright.powervs.contract.vpc import SERVICE_RULES
from clusterwright.powervs.contract.workspace import DHCP_SERVER
from clusterwright.powervs.layout import PowerVsLayout
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.powervs.services import service_rules
from clusterwright.powervs.vpc import BorrowedVpc, TransitGateway, Vpc
from clusterwright.powervs.workspace import DhcpNetwork, Workspace
from clusterwright.spec.powervs import OwnedNetwork, OwnedVpc
from clusterwright.spec.powervs_checks import own_ranges


class Infrastructure:
    """Wires the components together. It is not a component itself, so it adds nothing to URNs."""

    def __init__(self, name: str, ledger: PowerVsLedger, layout: PowerVsLayout, parent: pulumi.Resource) -> None:
        spec = layout.spec
        self._name, self._ledger, self._spec, self._layout = name, ledger, spec, layout
        self._opts = opts = pulumi.ResourceOptions(parent=parent)
        site, network = ledger.site, spec.powervs.network
        self.workspace_id: pulumi.Output[str] = site.output(lambda out: out["workspaceId"])
        self._workspace_crn: pulumi.Output[str] = site.output(lambda out: out["workspaceCrn"])
        if not spec.powervs.borrows_workspace:
            workspace = Workspace(name, ledger, wait_for_router=False, opts=opts)
            self.workspace_id, self._workspace_crn = workspace.workspace_id, workspace.crn

        self.network_id: pulumi.Output[str] = site.output(lambda out: out["networkId"])
        self._cidr: pulumi.Input[str] = site.output(lambda out: out["cidr"])
        self.outputs: dict[str, Any] = {}
        if isinstance(network, OwnedNetwork):
            dhcp, self._cidr = network.dhcp, str(network.dhcp.cidr)
            # A server that exists knows its own default, even if the state has lost the cluster's record.
            keeps_default = dhcp.dns_server is None and ledger.recorded.get(DHCP_SERVER, name) is not None
            owned = DhcpNetwork(
                name,
                ledger,
                workspace_id=self.workspace_id,
                cidr=self._cidr,
                dns_server=None if keeps_default else layout.dns_server(dhcp),
                snat=dhcp.snat,
                opts=opts,
            )
            self.network_id, self.outputs["dhcpServerId"] = owned.network_id, owned.server_id
        if spec.powervs.borrows_workspace:
            self._check_ranges(parent)
        self.outputs |= {
            "accountId": ledger.account,
            "resourceGroupId": ledger.resource_group_id,
            "workspaceId": self._once_routed(self.workspace_id),
            "workspaceCrn": self._once_routed(self._workspace_crn),
            "networkId": self.network_id,
            "cidr": self._cidr,
        }

        self.vpc: Vpc | BorrowedVpc | None = None
        self.balancers: list[ApiBalancer] = []
        self.hosts: list[pulumi.Input[str]]  # the API's hosts. Nodes use the first, and people use the last
        if vip := spec.api.vip:
            self.hosts = [str(address) for address in (vip.address, vip.public_address) if address]
        else:
            self._declare_vpc_and_balancers()
            self.hosts = [balancer.host for balancer in self.balancers]

    def _once_routed(self, value: pulumi.Output[str]) -> pulumi.Output[str]:
        """Holds a new workspace back from the user's own resources until its network shows that the router works.

        They must not come to depend on the network, because its replacement would then replace them.
        """
        if self._spec.powervs.borrows_workspace or is_preview() or self._ledger.recorded.get(DHCP_SERVER, self._name):
            return value
        return pulumi.Output.all(value, detached(self.network_id)).apply(lambda known: str(known[0]))

    def _check_ranges(self, parent: pulumi.Resource) -> None:
        spec, site = self._spec, self._ledger.site
        wanted = RangeCheckValues(
            place=later(self._ledger.inside(site.output(lambda out: out["workspaceId"]))),
            networkCidr=later(site.output(lambda out: out["cidr"])),
            keepClearOf=spec.kubernetes.ranges(),
            newRanges={field: str(cidr) for field, cidr in own_ranges(spec)},
            vip=str(spec.api.vip.address) if spec.api.vip else "",
        )
        work = LookupWork(networkId=later(site.output(lambda out: out["networkId"])))
        self._ledger.look_up(RANGE_CHECK, self._name, parent, wanted, work=work)

    def _declare_vpc_and_balancers(self) -> None:
        name, ledger, opts, spec = self._name, self._ledger, self._opts, self._spec
        wanted, api = spec.powervs.vpc, spec.api
        vpc: Vpc | BorrowedVpc
        if isinstance(wanted, OwnedVpc):
            self.vpc = vpc = Vpc(name, ledger, cidr=str(wanted.cidr), opts=opts)
            rules = service_rules(spec)
            # Deleting the resource leaves its rules, so it stays for as long as the VPC does.
            if rules or ledger.recorded.get(SERVICE_RULES, name):
                vpc.open_default_group(rules)
        else:
            ranges = {**spec.kubernetes.ranges(), "powervs.network": self._cidr}
            self.vpc = vpc = BorrowedVpc(
                name,
                ledger,
                vpc=wanted,
                subnet_ids=wanted.subnet_ids,
                keep_clear_of=ranges,
                has_controller=spec.powervs.controller_api_key is not None,
                opts=opts,
            )
        gateway = TransitGateway(
            name,
            ledger,
            workspace_crn=self._workspace_crn,
            vpc_crn=vpc.crn,
            borrowed=spec.powervs.transit_gateway,
            new_ranges={field: str(cidr) for field, cidr in own_ranges(spec)},
            opts=opts,
        )
        self.outputs |= {
            "vpcRegion": ledger.vpc_region,
            "vpcId": vpc.vpc_id,
            "vpcCrn": vpc.crn,
            "subnetIds": vpc.subnet_ids,
            "transitGatewayId": gateway.gateway_id,
            "transitGatewayCrn": gateway.crn,
            "balancers": {},
        }

        allowed = None if api.allowed_cidrs is None else [str(cidr) for cidr in api.allowed_cidrs]
        private_clients: pulumi.Input[Sequence[str]] = (
            (vpc.cidrs if allowed is None else allowed) if api.internal else []
        )
        # Machines always get an internal balancer. They would reach a public one through the DHCP server's VM, which is
        # a single point of failure, and from a public address that IBM does not disclose.
        internal = pulumi.Output.all(self._cidr, private_clients).apply(lambda known: [known[0], *known[1]])
        sources = {"internal": internal}
        if not api.internal:
            sources["public"] = pulumi.Output.from_input([ANYWHERE] if allowed is None else allowed)
        for side, cidrs in sources.items():
            group = SecurityGroup(
                f"{name}-{side}",
                ledger,
                vpc_id=vpc.vpc_id,
                allowed_cidrs=cidrs,
                machine_cidr=self._cidr,
                port=api.port,
                opts=opts,
            )
            balancer = ApiBalancer(
                f"{name}-{side}",
                ledger,
                subnet_ids=vpc.subnet_ids,
                security_group_id=group.group_id,
                internal=side == "internal",
                port=api.port,
                opts=opts,
            )
            self.balancers.append(balancer)
            ids = {"id": balancer.balancer_id, "crn": balancer.crn, "securityGroupId": group.group_id}
            self.outputs["balancers"][side] = ids

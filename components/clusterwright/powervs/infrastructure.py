"""The parts of a PowerVS cluster that exist even when it has no machines."""

from collections.abc import Sequence
from typing import Any

import pulumi

from clusterwright.engine.resources import later
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.powervs.balancer import ApiBalancer, SecurityGroup
from clusterwright.powervs.contract.lookups import RANGE_CHECK, RangeCheckValues
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.powervs.vpc import BorrowedVpc, TransitGateway, Vpc
from clusterwright.powervs.workspace import DhcpNetwork, Workspace
from clusterwright.spec import PowerVsCluster
from clusterwright.spec.powervs import OwnedNetwork, OwnedVpc
from clusterwright.spec.powervs_checks import own_ranges


class Infrastructure:
    """Wires the components together. It is not a component itself, so it adds nothing to URNs."""

    def __init__(self, name: str, ledger: PowerVsLedger, spec: PowerVsCluster, parent: pulumi.Resource) -> None:
        self._name, self._ledger, self._spec = name, ledger, spec
        self._opts = opts = pulumi.ResourceOptions(parent=parent)
        site, network = ledger.site, spec.powervs.network
        self.workspace_id: pulumi.Output[str] = site.output(lambda out: out["workspaceId"])
        self._workspace_crn: pulumi.Output[str] = site.output(lambda out: out["workspaceCrn"])
        if not spec.powervs.borrows_workspace:
            workspace = Workspace(name, ledger, opts=opts)
            self.workspace_id, self._workspace_crn = workspace.workspace_id, workspace.crn

        self.network_id: pulumi.Output[str] = site.output(lambda out: out["networkId"])
        self._cidr: pulumi.Input[str] = site.output(lambda out: out["cidr"])
        self.outputs: dict[str, Any] = {}
        if isinstance(network, OwnedNetwork):
            dhcp, self._cidr = network.dhcp, str(network.dhcp.cidr)
            owned = DhcpNetwork(
                name,
                ledger,
                workspace_id=self.workspace_id,
                cidr=self._cidr,
                dns_server=str(dhcp.dns_server),
                snat=dhcp.snat,
                opts=opts,
            )
            self.network_id, self.outputs["dhcpServerId"] = owned.network_id, owned.server_id
        if spec.powervs.borrows_workspace:
            self._check_ranges(parent)
        self.outputs |= {"workspaceId": self.workspace_id, "networkId": self.network_id, "cidr": self._cidr}

        self.vpc: Vpc | BorrowedVpc | None = None
        self.balancers: list[ApiBalancer] = []
        self.hosts: list[pulumi.Input[str]]  # the API's hosts. Nodes use the first, and people use the last
        if vip := spec.api.vip:
            self.hosts = [str(address) for address in (vip.address, vip.public_address) if address]
        else:
            self._declare_vpc_and_balancers()
            self.hosts = [balancer.host for balancer in self.balancers]

    def _check_ranges(self, parent: pulumi.Resource) -> None:
        spec, site = self._spec, self._ledger.site
        wanted = RangeCheckValues(
            place=later(self._ledger.inside(site.output(lambda out: out["workspaceId"]))),
            networkCidr=later(site.output(lambda out: out["cidr"])),
            keepClearOf=spec.kubernetes.ranges(),
            newRanges={field: str(cidr) for field, cidr in own_ranges(spec)},
            vip=str(spec.api.vip.address) if spec.api.vip else "",
        )
        self._ledger.look_up(RANGE_CHECK, self._name, parent, wanted)

    def _declare_vpc_and_balancers(self) -> None:
        name, ledger, opts, spec = self._name, self._ledger, self._opts, self._spec
        wanted, api = spec.powervs.vpc, spec.api
        vpc: Vpc | BorrowedVpc
        if isinstance(wanted, OwnedVpc):
            self.vpc = vpc = Vpc(name, ledger, cidr=str(wanted.cidr), opts=opts)
        else:
            ranges = {**spec.kubernetes.ranges(), "powervs.network": self._cidr}
            self.vpc = vpc = BorrowedVpc(
                name, ledger, vpc=wanted, subnet_ids=wanted.subnet_ids, keep_clear_of=ranges, opts=opts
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
        self.outputs |= {"vpcId": vpc.vpc_id, "subnetIds": vpc.subnet_ids, "transitGatewayId": gateway.gateway_id}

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

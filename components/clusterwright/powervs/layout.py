"""The layout of a cluster on PowerVS."""

from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Any

from clusterwright.layout.cluster import Layout, groups_of
from clusterwright.spec import PowerVsCluster
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import BorrowedVpc, OwnedNetwork, OwnedVpc, PowerVsMachine
from clusterwright.spec.values import shown

_VPC_ZONES = 3


@dataclass(frozen=True)
class PowerVsLayout(Layout[PowerVsMachine]):
    spec: PowerVsCluster

    def fixed(self) -> dict[str, Any]:
        powervs, vip = self.spec.powervs, self.spec.api.vip
        network, vpc = powervs.network, powervs.vpc
        fields = {
            "powervs.zone": powervs.zone,
            "powervs.resourceGroup": shown(powervs.resource_group),
            "api.vip": f"{vip.address} {vip.public_address or ''}".strip() if vip else "none",
            **_origin("powervs.workspace", powervs.workspace, borrowed=powervs.borrows_workspace),
            **_origin("powervs.network", network),
            **_origin("powervs.vpc", vpc),
            **_origin("powervs.transitGateway", powervs.transit_gateway),
            "powervs.vpc.region": powervs.vpc_region,
        }
        if isinstance(network, OwnedNetwork):  # IBM cannot change a DHCP server
            dhcp = network.dhcp.model_dump(mode="json", by_alias=True)
            fields |= {f"powervs.network.dhcp.{key}": value for key, value in dhcp.items()}
        if isinstance(vpc, BorrowedVpc):
            return fields | {"powervs.vpc.subnetIds": sorted(map(shown, vpc.subnet_ids))}
        return fields | {"powervs.vpc.cidr": str(vpc.cidr)}

    def founded(self) -> dict[str, Any]:
        return {"powervs.controllerApiKey": "set" if self.spec.powervs.controller_api_key else "none"}

    def cautions(self) -> list[str]:
        network = self.spec.powervs.network
        if self.machines and isinstance(network, OwnedNetwork) and not network.dhcp.snat:
            return [
                "powervs.network.dhcp.snat is false, so the machines have no way out. "
                "They become Ready only once you give them a proxy or mirrors in preKubeadm."
            ]
        return []

    @property
    def subnets(self) -> dict[str, IPv4Network]:
        powervs = self.spec.powervs
        if self.spec.api.vip or not isinstance(powervs.vpc, OwnedVpc):
            return {}
        return vpc_subnets(powervs.vpc_region, powervs.vpc.cidr)


def lay_out(spec: PowerVsCluster) -> PowerVsLayout:
    return PowerVsLayout(spec=spec, groups=groups_of(spec, [spec.powervs.zone], {}))


def vpc_subnets(region: str, cidr: IPv4Network) -> dict[str, IPv4Network]:
    """A quarter of the VPC for each of the region's zones."""
    quarters = list(cidr.subnets(prefixlen_diff=2))
    return {f"{region}-{index + 1}": quarters[index] for index in range(_VPC_ZONES)}


def _origin(field: str, given: object, *, borrowed: bool = False) -> dict[str, Any]:
    """A change between id and name passes here. Preview refuses it if they turn out to be different things."""
    named = given.as_input() if isinstance(given, Reference) else {}
    kind = "borrowed" if named or borrowed else "owned"
    return {f"{field} (kind)": kind} | ({f"{field}.id": shown(named["id"])} if "id" in named else {})

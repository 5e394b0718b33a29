"""The layout of a cluster on PowerVS."""

from dataclasses import dataclass
from ipaddress import IPv4Network

from clusterwright.changes.values import UNSET
from clusterwright.contract.record import Value, Values
from clusterwright.layout.cluster import Layout, groups_of
from clusterwright.spec import PowerVsCluster
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import BorrowedVpc, OwnedNetwork, OwnedVpc, PowerVsMachine
from clusterwright.spec.values import shown

_VPC_ZONES = 3


@dataclass(frozen=True)
class PowerVsLayout(Layout[PowerVsMachine]):
    spec: PowerVsCluster

    def worked_out(self) -> Values:
        powervs = self.spec.powervs
        values: dict[str, Value] = {
            **_origin("powervs.workspace", powervs.workspace, borrowed=powervs.borrows_workspace),
            **_origin("powervs.network", powervs.network),
            **_origin("powervs.vpc", powervs.vpc),
            **_origin("powervs.transitGateway", powervs.transit_gateway),
            "powervs.vpc.region": powervs.vpc_region,
            "powervs.controllerApiKey": "set" if powervs.controller_api_key else UNSET,
        }
        if isinstance(powervs.vpc, BorrowedVpc):
            values["powervs.vpc.subnetIds"] = sorted(map(shown, powervs.vpc.subnet_ids))
        return values

    def cautions(self) -> list[str]:
        network = self.spec.powervs.network
        if self.machines and isinstance(network, OwnedNetwork) and not network.dhcp.snat:
            return [
                "powervs.network.dhcp.snat is false, so the machines cannot reach the internet. "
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
    """Returns a quarter of the VPC's range for each of the region's three zones, by zone."""
    quarters = list(cidr.subnets(prefixlen_diff=2))
    return {f"{region}-{index + 1}": quarters[index] for index in range(_VPC_ZONES)}


def _origin(key: str, given: object, *, borrowed: bool = False) -> Values:
    """Records whether an object is owned or borrowed, and its id if the spec gives one.

    A name is not recorded, so the user may switch between id and name. A preview checks that both mean the same object.
    """
    reference = given.as_input() if isinstance(given, Reference) else {}
    values = {key: "borrowed" if reference or borrowed else "owned"}
    return values | ({f"{key}.id": shown(reference["id"])} if "id" in reference else {})

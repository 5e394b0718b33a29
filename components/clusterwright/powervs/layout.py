"""The layout of a cluster on PowerVS."""

from dataclasses import dataclass
from ipaddress import IPv4Network

from clusterwright.changes.values import UNSET
from clusterwright.contract.record import Value, Values
from clusterwright.layout.cluster import Layout, groups_of
from clusterwright.layout.parts import Part, Parts
from clusterwright.powervs.dns import DNS_KEY, default_dns_server, unreachable_dns_server
from clusterwright.powervs.services import SERVICES_KEY, service_access
from clusterwright.spec import PowerVsCluster
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import BorrowedVpc, BucketImage, Dhcp, OwnedNetwork, OwnedVpc, PowerVsMachine
from clusterwright.spec.values import shown

_VPC_ZONES = 3


@dataclass(frozen=True)
class PowerVsLayout(Layout[PowerVsMachine]):
    spec: PowerVsCluster
    recorded: Values  # the cluster's own keys as the last run recorded them. It is empty for a new cluster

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
        values[SERVICES_KEY] = service_access(self.spec)
        if isinstance(powervs.network, OwnedNetwork):
            values[DNS_KEY] = self.dns_server(powervs.network.dhcp)
        if isinstance(powervs.vpc, BorrowedVpc):
            values["powervs.vpc.subnetIds"] = sorted(map(shown, powervs.vpc.subnet_ids))
        return values

    def dns_server(self, dhcp: Dhcp) -> str:
        return str(dhcp.dns_server or default_dns_server(snat=dhcp.snat, recorded=self.recorded.get(DNS_KEY)))

    def parts(self) -> Parts:
        powervs, api = self.spec.powervs, self.spec.api
        images = (group.machine.image for group in self.groups.values())
        parts: dict[Part, list[str]] = {
            Part.WORKSPACE: [] if powervs.borrows_workspace else [powervs.zone],
            Part.DHCP_NETWORK: [str(powervs.network.dhcp.cidr)] if isinstance(powervs.network, OwnedNetwork) else [],
            Part.IMAGES: sorted({image.source for image in images if isinstance(image, BucketImage)}),
        }
        if not api.vip:
            if isinstance(powervs.vpc, OwnedVpc):
                parts[Part.VPC] = [f"{powervs.vpc.cidr} in {powervs.vpc_region}"]
            parts[Part.SUBNETS] = [f"{cidr} in {zone}" for zone, cidr in self.subnets.items()]
            parts[Part.TRANSIT_GATEWAY] = [] if powervs.transit_gateway else [powervs.vpc_region]
            parts[Part.BALANCERS] = ["internal", *([] if api.internal else ["public"])]
        return parts

    def describe_machine(self, machine: PowerVsMachine) -> str:
        size = f"{machine.processors:g} {machine.processor_type} processors and {machine.memory_gib} GiB"
        return f"{machine.type} with {size}"

    def cautions(self) -> list[str]:
        powervs, is_new, found = self.spec.powervs, not self.recorded, list[str]()
        if isinstance(powervs.network, OwnedNetwork):
            if self.machines and not powervs.network.dhcp.snat:
                found.append(
                    "powervs.network.dhcp.snat is false, so the machines cannot reach the internet. "
                    "They become Ready only once you give them a proxy or mirrors in preKubeadm."
                )
            # `validate` cannot refuse this, because it does not know whether the cluster already has that server.
            if is_new and (problem := unreachable_dns_server(powervs.network.dhcp)):
                found.append(f"{problem}. `pulumi preview` stops at it, unless the cluster already exists.")
        if is_new and self.spec.api.vip and powervs.controller_api_key:
            found.append(
                "With api.vip there is no VPC, so the cloud controller of powervs.controllerApiKey can make no load "
                "balancer. A Service of type LoadBalancer stays pending until you install a balancer of your own."
            )
        return found

    @property
    def subnets(self) -> dict[str, IPv4Network]:
        powervs = self.spec.powervs
        if self.spec.api.vip or not isinstance(powervs.vpc, OwnedVpc):
            return {}
        return vpc_subnets(powervs.vpc_region, powervs.vpc.cidr)


def lay_out(spec: PowerVsCluster, recorded: Values | None = None) -> PowerVsLayout:
    return PowerVsLayout(spec=spec, recorded=recorded or {}, groups=groups_of(spec, [spec.powervs.zone], {}))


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

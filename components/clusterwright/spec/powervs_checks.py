"""Checks across the fields of a PowerVS cluster."""

from collections.abc import Iterator
from functools import partial
from ipaddress import IPv4Network

from clusterwright.spec.checks import Problems, allowed_cidrs_fit, overlap, run_checks, usable
from clusterwright.spec.cluster import PowerVsCluster
from clusterwright.spec.groups import ControlPlane, Pool
from clusterwright.spec.powervs import BorrowedImage, BorrowedVpc, BucketImage, OwnedNetwork, OwnedVpc, PowerVsMachine
from clusterwright.spec.problems import Problem

_Group = ControlPlane[PowerVsMachine] | Pool[PowerVsMachine]

_NETWORK, _VPC = "powervs.network.dhcp.cidr", "powervs.vpc.cidr"
IBM_SERVICES = (IPv4Network("161.26.0.0/16"), IPv4Network("166.8.0.0/14"))
# These are the network and broadcast addresses, the gateway, the DHCP server, and one for a replacement machine.
_RESERVED_ADDRESSES = 5
_MOST_BALANCER_SUBNETS = 15
_MOST_ALLOWED_CIDRS = 200  # IBM allows 250 rules in a security group.


def problems_of(spec: PowerVsCluster) -> list[Problem]:
    checks = (
        _ranges,
        _room_for_machines,
        _vpc_region,
        _borrowed_subnets,
        _vip,
        _services,
        partial(allowed_cidrs_fit, most=_MOST_ALLOWED_CIDRS),
        _volumes,
    )
    return run_checks(spec, own_ranges, checks, (_image, _whole_processors, _no_zones))


def own_ranges(spec: PowerVsCluster) -> Iterator[tuple[str, IPv4Network]]:
    if isinstance(network := spec.powervs.network, OwnedNetwork):
        yield _NETWORK, network.dhcp.cidr
    if spec.api.vip is None and isinstance(vpc := spec.powervs.vpc, OwnedVpc):
        yield _VPC, vpc.cidr


def _ranges(spec: PowerVsCluster) -> Problems:
    ranges = dict(own_ranges(spec))
    for field, cidr in ranges.items():
        yield from usable(field, cidr, 16, 28 if field == _NETWORK else 25)
        for reserved in IBM_SERVICES:
            yield from overlap(field, cidr, "IBM's own services", reserved)
    if len(ranges) > 1:
        yield from overlap(_NETWORK, ranges[_NETWORK], _VPC, ranges[_VPC])


def _room_for_machines(spec: PowerVsCluster) -> Problems:
    if isinstance(network := spec.powervs.network, OwnedNetwork):
        machines, cidr = sum(group.count for group in spec.groups().values()), network.dhcp.cidr
        if machines > (room := max(cidr.num_addresses - _RESERVED_ADDRESSES, 0)):
            yield Problem(_NETWORK, f"has room for {room} machines, not {machines}; widen it", str(cidr))


def _vpc_region(spec: PowerVsCluster) -> Problems:
    if spec.api.vip is None and not spec.powervs.vpc_region:
        message = f"is required, as {spec.powervs.zone} has no VPC region of its own; name the nearest, such as ca-tor"
        yield Problem("powervs.vpc.region", message)


def _borrowed_subnets(spec: PowerVsCluster) -> Problems:
    if isinstance(vpc := spec.powervs.vpc, BorrowedVpc) and not 1 <= len(vpc.subnet_ids) <= _MOST_BALANCER_SUBNETS:
        yield Problem("powervs.vpc.subnetIds", f"give 1 to {_MOST_BALANCER_SUBNETS} subnets for the load balancer")


def _vip(spec: PowerVsCluster) -> Problems:
    api, powervs = spec.api, spec.powervs
    if api.vip is None:
        return
    if isinstance(powervs.network, OwnedNetwork):
        message = "needs a network in which you have reserved the address; borrow one with powervs.network"
        yield Problem("api.vip", message, str(api.vip.address))
    unused = {
        "powervs.vpc": "vpc" in powervs.model_fields_set,
        "powervs.transitGateway": powervs.transit_gateway is not None,
        "api.allowedCidrs": api.allowed_cidrs is not None,
    }
    for field in (field for field, given in unused.items() if given):
        yield Problem(field, "would be ignored, as api.vip takes the place of the load balancer; remove one of the two")
    if api.internal and api.vip.public_address:
        yield Problem("api.internal", "contradicts api.vip.publicAddress; remove one of the two", True)


def _services(spec: PowerVsCluster) -> Problems:
    powervs, field = spec.powervs, "powervs.services"
    if "services" not in powervs.model_fields_set:
        return
    if spec.api.vip:
        yield Problem(field, "would be ignored, as with api.vip there is no VPC for a Service's balancer; remove it")
    elif isinstance(powervs.vpc, BorrowedVpc):
        message = (
            "would be ignored, as a borrowed VPC is never changed; add rules to its default security group instead"
        )
        yield Problem(field, message)
    elif powervs.controller_api_key is None:
        yield Problem(field, "would be ignored, as only the cloud controller makes balancers; add controllerApiKey")
    ports, cidrs = powervs.services.ports, powervs.services.allowed_cidrs
    if (rules := len(ports) * (1 if cidrs is None else len(cidrs))) > _MOST_ALLOWED_CIDRS:
        message = f"needs a rule for each port and range, which makes {rules}; use at most {_MOST_ALLOWED_CIDRS}"
        yield Problem(field, message)


def _volumes(spec: PowerVsCluster) -> Problems:
    if spec.teardown.volumes == "delete":
        message = "PowerVS volumes carry no mark of their cluster, so none can be proved to be this one's; use keep"
        yield Problem("teardown.volumes", message, "delete")


def _image(spec: PowerVsCluster, field: str, group: _Group) -> Problems:
    sets_image = "image" in group.machine.model_fields_set
    image = (group.machine if sets_image else spec.machine_defaults).image
    if image is None:
        message = "is required; set it here or in machineDefaults, as {bucket, region, object} of an image with kubeadm"
        yield Problem(f"{field}.machine.image", message)
    field = f"{field}.machine.image" if sets_image else "machineDefaults.image"
    if isinstance(image, BorrowedImage) and not spec.powervs.borrows_workspace:
        message = "a new workspace holds no image to borrow; give {bucket, region, object}, or powervs.workspace"
        yield Problem(field, message)
    if isinstance(image, BucketImage) and (image.access_key is None) != (image.secret_key is None):
        yield Problem(field, "a private bucket needs both accessKey and secretKey; give both, or neither")


def _whole_processors(spec: PowerVsCluster, field: str, group: _Group) -> Problems:
    machine = group.machine.over(spec.machine_defaults)
    if machine.processor_type == "dedicated" and machine.processors % 1:
        yield Problem(
            f"{field}.machine.processors", "dedicated processors come whole; give 1 or more", machine.processors
        )


def _no_zones(spec: PowerVsCluster, field: str, group: _Group) -> Problems:
    if isinstance(group, Pool) and group.zones:
        yield Problem(f"{field}.zones", "every machine is in powervs.zone; remove this key", list(group.zones))

"""Checks across the fields of a bare-metal cluster."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network

from clusterwright.spec.base import Unreadable
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright.spec.checks import Problems, run_checks, usable
from clusterwright.spec.cluster import MetalCluster, group_field
from clusterwright.spec.groups import MetalControlPlane, MetalPool, NamedHosts
from clusterwright.spec.metal import Host
from clusterwright.spec.metal_transport import transport_problems
from clusterwright.spec.problems import Problem

_Group = MetalControlPlane | MetalPool

_CIDR = "metal.network.cidr"


def problems_of(spec: MetalCluster) -> list[Problem]:
    checks = (_endpoint, _network, _addresses, _distinct_macs, _distinct_bmcs, _logins, _one_role_each, _volumes)
    return run_checks(
        spec, own_ranges, (*checks, _bonds), (_count, _hosts_can_be_deployed, _image, _no_cloud_only_keys)
    )


def own_ranges(spec: MetalCluster) -> Iterator[tuple[str, IPv4Network]]:
    if cidr := spec.metal.network.cidr:
        yield _CIDR, cidr
    else:
        yield from ((field, IPv4Network(address)) for field, address in _given_addresses(spec))


def _hosts(spec: MetalCluster) -> Iterator[tuple[str, Host]]:
    return ((f"metal.hosts.{name}", host) for name, host in spec.metal.hosts.items())


def _given_addresses(spec: MetalCluster) -> Iterator[tuple[str, IPv4Address]]:
    with suppress(Unreadable):
        if gateway := spec.metal.network.gateway:
            yield "metal.network.gateway", gateway
    with suppress(Unreadable):
        if vip := spec.api.vip:
            yield "api.vip.address", vip.address
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            if host.address:
                yield f"{field}.address", host.address


def _endpoint(spec: MetalCluster) -> Problems:
    if (spec.api.vip is None) == (spec.api.host is None):
        yield Problem("api", "give either vip: {address: …}, which the control planes hold, or host: your balancer")
    if spec.api.allowed_cidrs is not None:
        yield Problem("api.allowedCidrs", "would be ignored, as no firewall is built on bare metal; remove it")


def unencrypted_addresses(spec: MetalCluster) -> Problems:
    with suppress(Unreadable):
        if not spec.metal.allow_http:
            yield from transport_problems(spec.metal.ironic.url)


def _network(spec: MetalCluster) -> Problems:
    network = spec.metal.network
    if network.cidr:
        yield from usable(_CIDR, network.cidr, 8, 30)
        if network.gateway is None:
            yield Problem("metal.network.gateway", "is required with cidr, as kubeadm needs a default route; add it")
    elif network.gateway:
        yield Problem("metal.network.gateway", "would be ignored under DHCP; add cidr, or remove it")


def _addresses(spec: MetalCluster) -> Problems:
    first: dict[IPv4Address, str] = {}
    for field, address in _given_addresses(spec):
        if (other := first.setdefault(address, field)) != field:
            yield Problem(field, f"is also {other}; give each its own address", str(address))
        with suppress(Unreadable):
            cidr = spec.metal.network.cidr
            if cidr and not cidr.network_address < address < cidr.broadcast_address:
                yield Problem(field, f"is not a host's address in {_CIDR} ({cidr}); correct one of them", str(address))


def _distinct_macs(spec: MetalCluster) -> Problems:
    first: dict[str, str] = {}
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            if (other := first.setdefault(host.boot_mac, field)) != field:
                yield Problem(f"{field}.bootMac", f"is also that of {other}; list each host once", host.boot_mac)
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            for mac in host.bond.macs if host.bond else ():
                if (other := first.setdefault(mac, field)) != field:
                    yield Problem(f"{field}.bond.macs", f"is also a MAC of {other}; list only this host's own", mac)


def _bonds(spec: MetalCluster) -> Problems:
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            if host.bond and host.network_data is not None:
                message = "would be ignored, as networkData replaces all of our network data; remove one of the two"
                yield Problem(f"{field}.bond", message)
        with suppress(Unreadable):
            if host.bond and host.boot_mac not in host.bond.macs:
                message = f"must include the host's bootMac, {host.boot_mac}; add it"
                yield Problem(f"{field}.bond.macs", message, list(host.bond.macs))


def _distinct_bmcs(spec: MetalCluster) -> Problems:
    earlier: dict[str, list[tuple[str, BmcAddress]]] = defaultdict(list)
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            if host.bmc:
                bmc = BmcAddress.parse(host.bmc.address)
                if other := next((name for name, seen in earlier[bmc.host] if seen.is_same_bmc(bmc)), None):
                    message = f"is also the BMC of {other}; list each host once"
                    yield Problem(f"{field}.bmc.address", message, host.bmc.address)
                earlier[bmc.host].append((field, bmc))


def _logins(spec: MetalCluster) -> Problems:
    for field, host in _hosts(spec):
        with suppress(Unreadable):
            if (bmc := spec.metal.bmc_of(host)) and bmc.password and not bmc.username:
                yield Problem(f"{field}.bmc.username", "is required with a password; set it here or in metal.bmc")


def _one_role_each(spec: MetalCluster) -> Problems:
    first: dict[str, str] = {}
    for name, group in spec.groups().items():
        assert isinstance(group, NamedHosts)
        with suppress(Unreadable):
            for host in group.hosts:
                if (other := first.setdefault(host, name)) != name:
                    message = f"is also in {group_field(other)}; a host has one role, so remove it from one"
                    yield Problem(f"{group_field(name)}.hosts", message, host)


def _volumes(spec: MetalCluster) -> Problems:
    if spec.teardown.volumes == "delete":
        yield Problem("teardown.volumes", "bare metal has no volumes; use keep, and see metal.cleaning", "delete")


def _count(spec: MetalCluster, field: str, group: _Group) -> Problems:
    if group.count != len(group.hosts):
        yield Problem(f"{field}.count", f"is not the number of hosts, {len(group.hosts)}; remove it", group.count)


def _hosts_can_be_deployed(spec: MetalCluster, field: str, group: _Group) -> Problems:
    for name in group.hosts:
        if (host := spec.metal.hosts.get(name)) is None:
            yield Problem(f"{field}.hosts", "is not in metal.hosts; list it there, or correct the name", name)
            continue
        with suppress(Unreadable):
            if (bmc := spec.metal.bmc_of(host)) and not bmc.password:
                yield Problem(
                    f"metal.hosts.{name}.bmc.password",
                    f"is required, as {field} uses the host; set it here or in metal.bmc. "
                    "To claim a node that someone else has enrolled, leave the host's bmc out",
                )
        with suppress(Unreadable):
            if spec.metal.network.cidr and host.address is None:
                yield Problem(f"metal.hosts.{name}.address", f"is required, as {_CIDR} turns DHCP off; add it")


def _image(spec: MetalCluster, field: str, group: _Group) -> Problems:
    sets_image = "image" in group.machine.model_fields_set
    if (image := (group.machine if sets_image else spec.machine_defaults).image) is None:
        yield Problem(f"{field}.machine.image", "is required; set it here or in machineDefaults, as {url, checksum}")
    elif image.disk_format is None:
        field = f"{field}.machine" if sets_image else "machineDefaults"
        yield Problem(f"{field}.image.format", "is required, as the URL's suffix does not tell; give raw or qcow2")


def _no_cloud_only_keys(spec: MetalCluster, field: str, group: _Group) -> Problems:
    if isinstance(group, MetalPool) and group.zones:
        yield Problem(f"{field}.zones", "bare metal has no zones; remove this key", list(group.zones))
    for where, machine in {f"{field}.machine": group.machine, "machineDefaults": spec.machine_defaults}.items():
        if machine.key_name is not None:
            yield Problem(f"{where}.keyName", "Ironic stores no SSH keys; give the public key in sshKeys")

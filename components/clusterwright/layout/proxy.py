"""The environment variables that send a program through `kubernetes.proxy`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from typing import Any
from urllib.parse import urlsplit

from clusterwright.spec import AwsCluster, MetalCluster, PowerVsCluster, aws, powervs
from clusterwright.spec.cluster import ClusterSpec

_LOCAL = ("localhost", "127.0.0.1", ".svc", ".cluster.local")
_ON_AWS = ("169.254.169.254", ".ec2.internal", ".compute.internal")
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")


def proxy_variables(spec: ClusterSpec[Any], api_hosts: Sequence[str] = ()) -> dict[str, str]:
    """Some programs read only the lower-case names, and others only the upper-case ones."""
    if not (proxy := spec.kubernetes.proxy):
        return {}
    variables = {
        "http_proxy": str(proxy.http or proxy.https),
        "https_proxy": str(proxy.https or proxy.http),
        "no_proxy": ",".join(direct_hosts(spec, api_hosts)),
    }
    return variables | {name.upper(): value for name, value in variables.items()}


def direct_hosts(spec: ClusterSpec[Any], api_hosts: Sequence[str] = ()) -> list[str]:
    kubernetes = spec.kubernetes
    assert kubernetes.proxy
    hosts = [*_LOCAL, *(_ON_AWS if isinstance(spec, AwsCluster) else ()), *api_hosts, *kubernetes.ranges().values()]
    hosts += [*_machine_ranges(spec), *kubernetes.proxy.no_proxy]
    return [*dict.fromkeys([*hosts, *_servers_within(spec, [IPv4Network(host) for host in hosts if "/" in host])])]


def _machine_ranges(spec: ClusterSpec[Any]) -> Sequence[str]:
    """If the spec does not give the range, the machines are taken to have private addresses."""
    if isinstance(spec, AwsCluster) and isinstance(spec.aws.network, aws.OwnedNetwork):
        return [str(spec.aws.network.cidr)]
    if isinstance(spec, PowerVsCluster) and isinstance(spec.powervs.network, powervs.OwnedNetwork):
        return [str(spec.powervs.network.dhcp.cidr)]
    if isinstance(spec, MetalCluster) and spec.metal.network.cidr:
        return [str(spec.metal.network.cidr)]
    return _PRIVATE


def _servers_within(spec: ClusterSpec[Any], ranges: Sequence[IPv4Network]) -> Iterator[str]:
    """apt, Python and older versions of curl understand no ranges, so the addresses that they call are listed too."""
    for url in (spec.kubernetes.mirrors.packages, spec.backups.endpoint if spec.backups else None):
        with suppress(ValueError):
            address = IPv4Address(urlsplit(url or "").hostname or "")
            yield from (str(address) for cidr in ranges if address in cidr)

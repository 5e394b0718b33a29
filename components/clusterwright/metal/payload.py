"""What a host's config drive holds: its whole cloud-config, and its network data."""

import json
from importlib.resources import files
from pathlib import Path

from clusterwright.boot.cloud_config import ClusterBoot, whole_user_data
from clusterwright.boot.kubeadm import Node
from clusterwright.layout.cluster import Group
from clusterwright.metal.layout import network_data
from clusterwright.metal.network_data import NetworkData, check_vlans, links_without_address
from clusterwright.spec import MetalCluster, Problem, SpecError
from clusterwright.spec.metal import MetalMachine
from clusterwright.spec.project_files import read_project_file

_LARGEST_NETWORK_DATA = 256 * 1024


def user_data(
    cluster: ClusterBoot, group: Group[MetalMachine], host: str, *, founder: bool, network: NetworkData | None = None
) -> str:
    """`network` is the host's network data. By default it follows from `metal.network`."""
    spec = cluster.spec
    assert isinstance(spec, MetalCluster)
    node = Node(
        host,
        address=str(spec.metal.hosts[host].address or ""),
        has_cloud_controller=False,
    )
    network = network or network_data(spec.metal.network, spec.metal.hosts[host])
    modules = network_modules(network, spec.metal.hosts[host].boot_mac)
    return whole_user_data(cluster, group, node, founder=founder, **modules)


def network_modules(network: NetworkData, boot_mac: str) -> dict[str, object]:
    """Returns the cloud-config keys that finish what network data cannot express."""
    if not (names := links_without_address(network, boot_mac)):
        return {}
    script = files("clusterwright.metal").joinpath("vlan-parent.sh").read_text("utf-8")
    return {"bootcmd": [["sh", "-c", script, "vlan-parent", *names]]}


def read_network_data(spec: MetalCluster, project: Path) -> dict[str, NetworkData]:
    found, problems = {}, []
    for name, host in spec.metal.hosts.items():
        if host.network_data is not None:
            try:
                text = read_project_file(
                    project, host.network_data, _LARGEST_NETWORK_DATA, "is too large for network data"
                )
                found[name] = _network_data(text)
            except ValueError as error:
                problems.append(Problem(f"metal.hosts.{name}.networkData", str(error), host.network_data))
    if problems:
        raise SpecError(problems)
    return found


def _network_data(text: str) -> NetworkData:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not JSON ({error.msg}, line {error.lineno}); correct it") from None
    except RecursionError:
        data = None
    parts = [data.get(key) for key in ("links", "networks")] if isinstance(data, dict) else [None]
    if not all(isinstance(part, list) and part and all(isinstance(item, dict) for item in part) for part in parts):
        raise ValueError("must be OpenStack's network_data.json, with its lists of links and networks")
    if without_mtu := [str(link.get("id")) for link in data["links"] if link.get("mtu") is None]:
        links = ", ".join(without_mtu)
        raise ValueError(f"gives no mtu for {links}, so Ironic would discard the file; add one, such as 1500")
    check_vlans(data)
    return dict(data)

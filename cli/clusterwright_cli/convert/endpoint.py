"""Finds the user's own DNS name for an API that is behind a cloud's balancer."""

from contextlib import suppress
from ipaddress import IPv4Address

from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.fields import Fields

# A name in one of these domains is that of the old cluster's balancer.
_OF_THE_CLOUDS = (".amazonaws.com", ".amazonaws.com.cn", ".appdomain.cloud")
_ONE_PORT = "the API has one port, which is api.port"


def is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(IPv4Address(host))
    return False


def offer_own_name(draft: Draft, infrastructure: Fields) -> None:
    """The Cluster's endpoint comes first, because that is the one in Cluster API's kubeconfig."""
    endpoints = [owner.at("controlPlaneEndpoint") for owner in (draft.cluster.at("spec"), infrastructure)]
    stated = [(endpoint.at("host"), endpoint.at("port")) for endpoint in endpoints]
    kubeadms = draft.groups[CONTROL_PLANE].kubeadm.at("clusterConfiguration.controlPlaneEndpoint")
    own = [(host, port) for host, port in (*stated, (kubeadms, None)) if _is_own(_name_in(host))]
    if not own:
        return
    name, api_port, sources = _name_in(own[0][0]), str(draft.spec["api"]["port"] or 6443), []
    for host, port in own:
        if _name_in(host) != name:
            host.drop("api.dns has one name; add this one to api.extraNames")
            continue
        sources.append(host)
        if host.take().partition(":")[2] not in ("", api_port):
            host.drop_part(f"its port: {_ONE_PORT}")
        if port and port.take() != api_port:
            port.drop(_ONE_PORT)
    draft.offer(draft.spec["api"], "dns", "", {"name": name}, sources[0]).more_sources = sources[1:]


def _name_in(endpoint: Fields) -> str:
    return endpoint.peek().partition(":")[0].lower().removesuffix(".")


def _is_own(name: str) -> bool:
    return "." in name and not is_address(name) and not name.endswith(_OF_THE_CLOUDS)

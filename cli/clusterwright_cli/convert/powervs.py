"""Converts the PowerVS kinds of Cluster API's IBM Cloud provider.

v1beta3 states whether a resource is borrowed. In v1beta2, only an id shows that for certain.
"""

from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.endpoint import is_address, offer_own_name
from clusterwright_cli.convert.entries import Block
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.manifests import name_of

_CREATES = "powervs.cluster.x-k8s.io/create-infra"
_SNAT = {"Enabled": True, "true": True, "Disabled": False, "false": False}


def convert(draft: Draft, manifest: Fields) -> None:
    cluster, creates = manifest.at("spec"), manifest.at("metadata.annotations").entries().get(_CREATES)
    cluster.at("topology").take_if("LoadBalancer", "VirtualIP")
    has_balancer = cluster.at("topology").peek() == "LoadBalancer" or bool(creates and creates.take_flag())
    network = _borrowed(cluster.at("network"), by_name=not has_balancer)
    workspace = {"id": cluster.at("serviceInstanceID").take()} if cluster.at("serviceInstanceID") else None
    workspace = workspace or _borrowed(cluster.at("workspace", "serviceInstance"), by_name=not has_balancer)
    draft.spec["powervs"] = {
        "zone": _zone(draft, cluster.at("zone")),
        "resourceGroup": _resource_group(draft, cluster.at("resourceGroup")),
        "workspace": workspace,
        "network": network or {"dhcp": _dhcp(cluster.at("network.provision.dhcpServer", "dhcpServer"))},
    }
    (_balancer if has_balancer else _virtual_ip)(draft, cluster)
    if draft.groups[CONTROL_PLANE].block["count"] > 1:
        draft.assume("controlPlane.spread", "true, so each needs a host of its own; Cluster API let them share one")
    for group in draft.groups.values():
        group.block["machine"] |= _machine(draft, group)
        _keep_if_same(group.machine.at("network"), network)
        _keep_if_same(group.machine.at("workspace", "serviceInstance"), workspace)
        group.machine.at("serviceInstanceID").take_if((workspace or {}).get("id", ""))


def _borrowed(source: Fields, *, by_name: bool = False) -> Block | None:
    """Returns the `{id}` or `{name}` of a borrowed resource, or None if the resource is to be created.

    When v1beta2 creates infrastructure, it creates a named resource unless that already exists. The manifests cannot
    tell which, so a name counts as borrowed only with `by_name`.
    """
    if kind := source.at("type").peek():
        source.at("type").take_if("Reference", "Provision")
        if kind != "Reference":
            return None
        source, by_name = source.at("reference"), True
    key = "id" if source.at("id") else "name" if by_name and source.at("name") else None
    return {key: source.at(key).take()} if key else None


def _keep_if_same(reference: Fields, cluster_reference: Block | None) -> None:
    for key, value in (cluster_reference or {}).items():
        reference.at(key).take_if(value)


def _zone(draft: Draft, stated: Fields) -> str:
    if stated:
        return stated.take()
    if zone := draft.environment.get("IBMPOWERVS_ZONE"):
        draft.assume("powervs.zone", f"{zone}, from IBMPOWERVS_ZONE")
        return zone
    raise stated.refusal("is required; add it, or export IBMPOWERVS_ZONE")


def _resource_group(draft: Draft, stated: Fields) -> str:
    variables = (draft.environment.get(name) for name in ("IBM_RESOURCE_GROUP", "IBMVPC_RESOURCE_GROUP"))
    given = [*(_borrowed(stated, by_name=True) or {}).values(), *filter(None, variables)]
    if not given:
        draft.assume("powervs.resourceGroup", "default; for another, export IBM_RESOURCE_GROUP")
    return str(given[0]) if given else "default"


def _dhcp(server: Fields) -> Block:
    cidr, dns, snat = (server.at(key).take() for key in ("cidr", "dnsServer", "snat"))
    return {"cidr": cidr, "dnsServer": dns, "snat": _SNAT.get(snat, snat)}


def _balancer(draft: Draft, cluster: Fields) -> None:
    vpc = _borrowed(cluster.at("vpc"))
    if vpc:
        vpc["subnetIds"] = [_subnet_id(subnet) for subnet in cluster.at("subnets", "vpcSubnets").each()]
    draft.spec["powervs"] |= {
        "vpc": (vpc or {}) | {"region": cluster.at("vpc.region").take()},
        "transitGateway": _borrowed(cluster.at("transitGateway")),
    }
    offer_own_name(draft, cluster)
    balancers = cluster.at("loadBalancers").each()
    private = [balancer for balancer in balancers if _is_private(balancer)]
    draft.spec["api"]["internal"] = 0 < len(private) == len(balancers) or None
    if not draft.spec["api"]["internal"]:
        for balancer in private:
            balancer.drop("the API's balancers are Clusterwright's own")
        draft.assume("api", "a new public balancer, open to all; set api.allowedCidrs or api.internal to narrow that")


def _subnet_id(subnet: Fields) -> str:
    if not (key := (_borrowed(subnet) or {}).get("id")):
        raise subnet.refusal("in a borrowed VPC, each subnet is borrowed by its id; give that")
    return str(key)


def _is_private(balancer: Fields) -> bool:
    public, kind = balancer.at("public"), balancer.at("provision.type")
    kind.take_if("Private", "Public")
    return not public.take_flag() if public else kind.peek() == "Private"


def _virtual_ip(draft: Draft, cluster: Fields) -> None:
    api, endpoint = draft.spec["api"], cluster.at("controlPlaneEndpoint")
    outer, kubeadm = endpoint.at("host").take(), draft.groups[CONTROL_PLANE].kubeadm
    stated = kubeadm.at("clusterConfiguration.controlPlaneEndpoint")
    inner, _, inner_port = (stated.take() or outer).partition(":")
    draft.use_port(endpoint.at("port"))
    if inner_port not in ("", str(api["port"] or 6443)):
        stated.drop_part("its port: the API has one port, which is that of the IBMPowerVSCluster")
    api["vip"] = {"address": inner, "publicAddress": outer if outer != inner and is_address(outer) else None}
    if outer not in ("", inner) and not is_address(outer):
        draft.offer(api, "dns", "", {"name": outer}, endpoint.at("host"))
        draft.assume("api.vip.publicAddress", "none, as the manifests give only a name; add it if the API has one")
    for name in draft.offered(api, "extraNames"):
        if name.value in (inner, outer):  # The certificate has these anyway.
            draft.entries.remove(name)


def _machine(draft: Draft, group: Group) -> Block:
    given = group.machine
    sharing = given.at("processorType").take().lower()
    processors = given.at("processors").take() or ("1" if sharing == "dedicated" else "")  # Cluster API's default
    return {
        "type": given.at("systemType").take(),
        "processors": float(processors) if processors.replace(".", "", 1).isdecimal() else processors,
        "processorType": sharing,
        "memoryGiB": given.at("memoryGiB").take_number(),
        "keyName": given.at("sshKey").take(),
        **_image(draft, given),
    }


def _image(draft: Draft, machine: Fields) -> Block:
    if not (reference := machine.at("image.import", "imageRef")):
        return {"image": _borrowed(machine.at("image"), by_name=True)}
    machine.at("image.type").take_if("Import")
    image = draft.manifests.follow(reference, draft.cluster, "IBMPowerVSImage").at("spec")
    image.at("clusterName").take_if(name_of(draft.cluster))
    image.at("deletePolicy").take_if("delete")
    source = {key: image.at(key).take() for key in ("bucket", "region", "object")}
    return {"image": source, "storageTier": image.at("storageType").take()}

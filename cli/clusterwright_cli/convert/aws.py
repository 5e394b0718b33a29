"""Converts the kinds of Cluster API's AWS provider."""

from clusterwright_cli.convert.draft import Block, Draft, Group, Verbatim
from clusterwright_cli.convert.fields import Fields

_OWNED_TAG = "sigs.k8s.io/cluster-api-provider-aws/cluster/"
_STOCK_PROFILES = ".cluster-api-provider-aws.sigs.k8s.io"
# These regions' zones are not a, b and c.
_ZONE_LETTERS = {"us-west-1": "ac", "ap-northeast-1": "acd", "ca-central-1": "abd"}


def convert(draft: Draft, manifest: Fields) -> None:
    cluster = manifest.at("spec")
    region, network = cluster.at("region").take(), cluster.at("network")
    tags = Verbatim({key: value.take() for key, value in cluster.at("additionalTags").entries().items()})
    for group in draft.groups.values():
        group.block["machine"] |= _machine(group, cluster)
        zones = [zone.take() for zone in (group.failure_domain, *group.template.at("spec.availabilityZones").each())]
        group.block["zones"] = list(filter(None, zones))
    subnets = network.at("subnets").each()
    draft.spec["aws"] = {
        "region": region,
        "zones": _zones(draft, region, network),
        "network": _borrowed(network, subnets) if _is_borrowed(network.at("vpc")) else _owned(network, subnets),
        "tags": tags,
    }
    _api(draft, cluster.at("controlPlaneLoadBalancer"))


def _zones(draft: Draft, region: str, network: Fields) -> list[str]:
    """Returns the zones that the subnets state, or else assumes some, because Cluster API would ask AWS for them."""
    if stated := {subnet.at("availabilityZone").take() for subnet in network.at("subnets").each()} - {""}:
        return sorted(stated)
    letters = _ZONE_LETTERS.get(region, "abc")[: network.at("vpc.availabilityZoneUsageLimit").take_number()]
    pinned = {zone for group in draft.groups.values() for zone in group.block["zones"]}
    zones = sorted({f"{region}{letter}" for letter in letters} | pinned)
    draft.assume("aws.zones", f"{', '.join(zones)}; `pulumi preview` checks that your account has them")
    return zones


def _is_borrowed(vpc: Fields) -> bool:
    """Whether the manifests name a VPC that the old cluster does not own.

    Cluster API also writes the id of a VPC that it created into the spec, but that VPC will be deleted with the old
    cluster.
    """
    tags = vpc.at("tags").entries()
    if any(key.startswith(_OWNED_TAG) and value.peek() == "owned" for key, value in tags.items()):
        vpc.at("id").drop("it belongs to the old cluster, so the new one makes its own")
        return False
    return bool(vpc.at("id"))


def _tier(subnet: Fields) -> str:
    return "public" if subnet.at("isPublic").is_true else "private"


def _borrowed(network: Fields, subnets: list[Fields]) -> Block:
    block: Block = {"vpcId": network.at("vpc.id").take(), "privateSubnetIds": [], "publicSubnetIds": []}
    if not subnets or not all(subnet.at("availabilityZone") for subnet in subnets):
        raise network.at("subnets").refusal(
            "Clusterwright leaves no placement to AWS; give each subnet's id, availabilityZone and isPublic, "
            "as `kubectl get awscluster -o yaml` shows them"
        )
    for subnet in subnets:
        subnet.at("isPublic").take()
        block[f"{_tier(subnet)}SubnetIds"].append(subnet.at("resourceID", "id").take())
    return block


def _owned(network: Fields, subnets: list[Fields]) -> Block:
    by_zone: dict[str, dict[str, Fields]] = {}
    for subnet in subnets:
        if subnet.at("cidrBlock"):
            by_zone.setdefault(subnet.at("availabilityZone").peek(), {}).setdefault(_tier(subnet), subnet)
    ranges: dict[str, Block] = {}
    if all(zone and len(pair) == 2 for zone, pair in by_zone.items()):
        for zone, pair in by_zone.items():
            ranges[zone] = {tier: subnet.at("cidrBlock").take() for tier, subnet in pair.items()}
            for subnet in pair.values():
                subnet.at("isPublic").take()
    return {"cidr": network.at("vpc.cidrBlock").take(), "nat": "perZone", "subnets": ranges}


def _api(draft: Draft, balancer: Fields) -> None:
    api = draft.spec["api"]
    balancer.at("loadBalancerType").take_if("nlb")
    balancer.at("healthCheckProtocol").take_if("HTTPS")
    api["internal"] = balancer.at("scheme").take().lower() == "internal" or None
    if rules := balancer.at("ingressRules").each():
        api["allowedCidrs"] = list(
            dict.fromkeys(cidr for rule in rules for cidr in _allowed_ranges(rule, api["port"] or 6443))
        )
        if not api["allowedCidrs"] and not api["internal"]:  # Leaving the key out would open the API to everyone.
            raise balancer.at("ingressRules").refusal("none lets a range reach the API; add one with cidrBlocks")


def _allowed_ranges(rule: Fields, port: int) -> list[str]:
    low, high = (rule.at(end).peek() for end in ("fromPort", "toPort"))
    covers = low.isdecimal() and high.isdecimal() and int(low) <= port <= int(high)
    if (protocol := rule.at("protocol").peek()) != "-1" and not (protocol in ("tcp", "6") and covers):
        return []
    for key in ("protocol", "fromPort", "toPort"):
        rule.at(key).take_if("tcp", "6", str(port))
    return [cidr.take() for cidr in rule.at("cidrBlocks").each()]


def _machine(group: Group, cluster: Fields) -> Block:
    given = group.machine
    profile, volume, key = given.at("iamInstanceProfile"), given.at("rootVolume"), given.at("sshKeyName")
    if is_stock := profile.peek().endswith(_STOCK_PROFILES):
        profile.drop("Clusterwright makes its own")
    volume.at("type").take_if("gp3")
    volume.at("encrypted").take_if("true")
    inherited = cluster.at("sshKeyName").take()
    return {
        "type": given.at("instanceType").take(),
        "image": {"id": given.at("ami.id").take()},
        "keyName": inherited if key.value is None else key.take(),
        "rootDisk": {"sizeGiB": volume.at("size").take_number(), "kmsKeyId": volume.at("encryptionKey").take()},
        "securityGroupIds": [
            ref.at("id").take() for ref in given.at("additionalSecurityGroups").each() if ref.at("id")
        ],
        "instanceProfile": None if is_stock else {"name": profile.take()},
    }

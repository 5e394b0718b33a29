"""Finds at preview what in Route 53 would stop the API's record, or keep it from being resolved."""

from collections.abc import Iterator

from clusterwright.aws import marks
from clusterwright.aws.contract import DnsRecordArguments, Findings
from clusterwright.spec import Problem
from clusterwright_provider.aws.api import AwsApi, AwsError, Item, aws_api, unless_gone
from clusterwright_provider.aws.dns_names import DnsName, records_at

_NAME, _ZONE = "api.dns.name", "api.dns.zoneId"


def check_dns_record(asked: DnsRecordArguments) -> Findings:
    api, (zone_id, name) = aws_api(asked["region"]), asked["key"].split(":")
    problems = obstacles_at(api, asked["key"], asked["clusterId"])
    if asked["isRecorded"]:  # A refusal would forbid every other edit of the running cluster.
        return Findings(problems=[], warnings=[f"{field}: {value} {message}." for field, message, value in problems])
    warnings = []
    if (
        not problems
        and "vpcId" in asked
        and (zone := _zone(api, zone_id))
        and zone["HostedZone"]["Config"]["PrivateZone"]
    ):
        vpcs = [vpc["VPCId"] for vpc in zone.get("VPCs", ())]
        if asked["vpcId"] not in vpcs:
            warnings.append(
                f"{_ZONE}: {zone_id} is private, and not associated with the cluster's VPC, so {name} resolves only in "
                f"{', '.join(vpcs)}. Nodes do without the name. If kubectl runs elsewhere, associate that VPC too."
            )
    return Findings(problems=problems, warnings=warnings)


def obstacles_at(api: AwsApi, key: str, cluster_id: str) -> list[list[str]]:
    """Route 53 denies another account's zone even to an administrator, so the error must give that cause too."""
    try:
        return list(obstacles(DnsName.read(api, key), cluster_id))
    except AwsError as error:
        if not error.denied:
            raise
        remedy = "If it is in another account, remove zoneId and make the record yourself. If not, allow that call"
        return [[_ZONE, f"cannot be read in account {api.account} ({error.cause}). {remedy}", key.partition(":")[0]]]


def problems_at(found: DnsName, cluster_id: str) -> list[Problem]:
    return [Problem(*problem) for problem in obstacles(found, cluster_id)]


def obstacles(found: DnsName, cluster_id: str) -> Iterator[list[str]]:
    """Yields a field, a message and a value for the first thing in the way."""
    api, (zone_id, name) = found.api, found.key.split(":")
    if not (zone := _zone(api, zone_id)):
        yield [_ZONE, f"is no hosted zone of account {api.account}; correct it, or remove it", zone_id]
        return
    apex = zone["HostedZone"]["Name"].lower().removesuffix(".")
    if not f".{name}".endswith(f".{apex}"):
        yield [_NAME, f"is outside {apex}, which is the zone {zone_id}; change the name or zoneId", name]
    elif service := zone["HostedZone"].get("LinkedService", {}).get("ServicePrincipal"):
        yield [_ZONE, f"is managed by {service}, and takes no other records; choose another zone", zone_id]
    elif delegated := _delegation(api, zone_id, name, apex):
        message = f"would never be resolved, as the zone delegates {delegated}; give that domain's zone as zoneId"
        yield [_NAME, message, name]
    elif others := found.in_the_way(cluster_id):
        owner = found.mark.get(marks.ID_TAG, cluster_id)
        whose = "someone else" if owner == cluster_id else f"cluster {owner}"
        listed = ", ".join(dict.fromkeys(f"{record['Type']} {record['Name']}" for record in others))
        remedy = "delete that, choose another name, or remove zoneId and keep the record yourself"
        yield [_NAME, f"has a record of {whose} ({listed}), which is never changed; {remedy}", name]


def _zone(api: AwsApi, zone_id: str) -> Item | None:
    return next(iter(unless_gone(lambda: [api.call("route53", "get_hosted_zone", Id=zone_id)])), None)


def _delegation(api: AwsApi, zone_id: str, name: str, apex: str) -> str:
    while name != apex:
        if any(record["Type"] == "NS" for record in records_at(api, zone_id, name)):
            return name
        name = name.partition(".")[2]
    return ""

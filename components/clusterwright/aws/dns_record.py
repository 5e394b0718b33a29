"""The Route 53 record that leads `api.dns.name` to the API's balancer."""

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.balancer import ApiBalancer
from clusterwright.aws.contract import CHECK_DNS_RECORD, DNS_RECORD, DnsRecordArguments, DnsRecordValues
from clusterwright.aws.findings import reported
from clusterwright.aws.ledger import AwsLedger
from clusterwright.engine.resources import call_plugin, later
from clusterwright.layout.names import fit_label
from clusterwright.spec import AwsCluster, Problem
from clusterwright.spec.aws import BorrowedNetwork
from clusterwright.spec.cluster import AwsDns
from clusterwright.spec.values import is_computed

_LONGEST_LABEL = 60


def record_problems(name: str, spec: AwsCluster, ledger: AwsLedger, parent: pulumi.Resource) -> list[Problem]:
    """Asks Route 53 what would stop the record, before the edit is recorded."""
    if not (dns := _wanted(spec)) or is_computed(dns.zone_id):
        return []
    vpc = (ledger.recorded.get_raw(marks.VPC_TYPE, name) or {}).get("id", "")
    if isinstance(spec.aws.network, BorrowedNetwork):
        vpc = spec.aws.network.vpc_id
    arguments = DnsRecordArguments(
        region=ledger.region,
        clusterId=ledger.recorded.cluster_id(name) or "",
        key=marks.link_key(dns.zone_id, dns.name),
        isRecorded=ledger.recorded.get(DNS_RECORD, _resource_name(name, dns)) is not None,
    )
    if not is_computed(vpc):
        arguments["vpcId"] = vpc
    return reported(call_plugin(CHECK_DNS_RECORD, arguments), parent)


def declare_record(
    name: str, spec: AwsCluster, ledger: AwsLedger, balancer: ApiBalancer, parent: pulumi.Resource
) -> None:
    if not (dns := _wanted(spec)):
        return
    key = pulumi.Output.from_input(dns.zone_id).apply(lambda zone: marks.link_key(zone, dns.name))
    values = DnsRecordValues(
        scope=later(ledger.scope),
        key=later(key),
        tags={},
        target=later(balancer.host),
        targetZoneId=later(balancer.hosted_zone_id),
    )
    ledger.own_in_plugin(DNS_RECORD, _resource_name(name, dns), parent, values)
    # With this a guard reads one name, and needs no right to search the account's zones.
    ledger.optional_kinds.append(later(key.apply(marks.DNS_RECORD.slot)))


def _wanted(spec: AwsCluster) -> AwsDns | None:
    dns = spec.api.dns
    return dns if isinstance(dns, AwsDns) and dns.zone_id is not None else None


def _resource_name(cluster: str, dns: AwsDns) -> str:
    """Another name or zone is another resource, so the old name answers until the end of the `up` that moves it."""
    zone = "" if is_computed(dns.zone_id) else dns.zone_id
    return f"{cluster}-{fit_label(f'{dns.name}.{zone}', _LONGEST_LABEL)}"

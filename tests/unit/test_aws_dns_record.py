"""The plugin's Route 53 record, and what guards and `audit` do with it, against the sandbox."""

from unittest.mock import Mock

import pytest
from botocore.exceptions import ClientError

from clusterwright.aws import marks
from clusterwright.layout.names import new_cluster_id
from clusterwright_provider.aws.api import AwsError, aws_api
from clusterwright_provider.aws.discovery import find_on_aws
from clusterwright_provider.aws.dns_checks import check_dns_record
from clusterwright_provider.aws.dns_names import DnsName, Overtaken
from clusterwright_provider.aws.dns_record import DnsRecord
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.ownership import sweep
from clusterwright_provider.ownership.audit import delete_cluster
from clusterwright_provider.resources import guard
from tests.support.account import dns_alias, dns_record
from tests.support.aws_plugin import plugin_account
from tests.support.policies import DEPLOYER, dns_policy, limited_to, policy, statement
from tests.support.roles import FIRST

pytestmark = pytest.mark.xdist_group("dns record")
REGION, NAME, HOST = "us-west-2", "api.prod.example.com", "ours.elb.invalid"
MARK = f"_clusterwright.{NAME}"


@pytest.fixture(scope="module")
def account():
    with plugin_account(denies_nothing=False) as started:
        yield started


class Record:
    def __init__(self, zone):
        self.id, self.zone, self.key, self.warnings = new_cluster_id(), zone, f"{zone}:{NAME}", []
        self.call = Call("urn", Progress(print, print, self.warnings.append))
        self.scope = {"cloud": "aws", "region": REGION, "account": FIRST, "clusterId": self.id}
        tags = {marks.SLOT_TAG: "dns-record/a b", "team": "undisclosed"}
        self.values = {"scope": self.scope, "key": self.key, "tags": tags, "target": HOST, "targetZoneId": "Z1"}

    def make(self, olds=None, **changes):
        return DnsRecord().apply(self.call, olds, self.values | changes)

    def findings(self, **changes):
        asked = {"region": REGION, "clusterId": self.id, "key": self.key, "isRecorded": False, "vpcId": ""}
        return check_dns_record(asked | changes)

    def guard(self, position, places=None):
        kinds = ["dns-record", f"dns-record/{self.key}"] if places is None else places
        values = {"scope": self.scope, "position": position, "members": {}, "tags": {}, "optionalKinds": kinds}
        return values | {"timeoutSeconds": 600, "volumes": "keep"}

    def delete(self):
        DnsRecord().delete(self.call, self.values)

    def sweep_before_up(self, places=None):
        first, call = guard.Guard(Run()), Call("urn", self.call.progress, 0, {"recorded": [], "slots": {}})
        first.apply(call, None, first.check(call, None, self.guard(0, places)))

    def destroy(self):
        guards = guard.Guard(Run())
        for position in (3, 0):
            guards.delete(self.call, self.guard(position))

    def audit(self):
        for found in find_on_aws([REGION], self.id)[0]:
            delete_cluster(found.cloud, self.call.progress, 60, data_too=False)


EVERY_REMOVAL = pytest.mark.parametrize("remove", [Record.delete, Record.sweep_before_up, Record.destroy, Record.audit])


@pytest.fixture
def record(account, monkeypatch):
    for module, name in (guard, "SETTLE_SECONDS"), (sweep, "GRACE_SECONDS"), (sweep, "POLL_SECONDS"):
        monkeypatch.setattr(module, name, 0.05)
    made = Record(account.zone())
    with limited_to(account, *DEPLOYER, dns_policy(made.zone, NAME)):
        yield made


@EVERY_REMOVAL
def test_a_record_whose_reply_was_lost_is_made_once_and_removed_without_its_neighbours(account, record, remove):
    neighbours = dns_record(NAME, "TXT", '"theirs"'), dns_alias(f"x.{NAME}", HOST), dns_alias("*.example.com", HOST)
    account.change_records(record.zone, "CREATE", *neighbours)
    before = account.records(record.zone)
    account.fault("ChangeResourceRecordSets", "fail-after")
    record.make()
    made = [one for one in account.records(record.zone) if one not in before]
    assert sorted((one["Type"], one["Name"]) for one in made) == [("A", f"{NAME}."), ("TXT", f"{MARK}.")]
    assert "undisclosed" not in str(made)
    account.fault("ChangeResourceRecordSets", "fail-after")
    remove(record)
    assert account.records(record.zone) == before


@EVERY_REMOVAL
def test_a_repointed_record_is_theirs_and_only_the_mark_goes(account, record, remove):
    record.make()
    account.change_records(record.zone, "UPSERT", dns_alias(NAME, "theirs.elb.invalid"))
    remove(record)
    assert [one["AliasTarget"]["DNSName"] for one in account.records(record.zone)] == ["theirs.elb.invalid."]


def test_a_repointed_record_is_a_warning_that_stops_no_edit(account, record):
    record.make()
    account.change_records(record.zone, "DELETE", *(one for one in account.records(record.zone) if one["Type"] == "A"))
    account.change_records(record.zone, "CREATE", dns_alias(NAME, HOST, SetIdentifier="blue", Weight=1))
    before, findings = account.records(record.zone), record.findings(isRecorded=True)
    assert (findings["problems"], "has a record of someone else" in findings["warnings"][0]) == ([], True)
    assert DnsRecord().read(record.call, record.values) == record.values
    record.make(record.values, target="newer.elb.invalid")
    assert account.records(record.zone) == before


@pytest.mark.parametrize("source", ["another cluster", "another zone"])
def test_a_record_with_a_mark_that_is_not_its_own_survives(account, record, source):
    other = Record(record.zone if source == "another cluster" else account.zone())
    if source == "another zone":
        other.scope["clusterId"] = record.id
    with limited_to(account, *DEPLOYER, dns_policy(other.zone, NAME)):
        other.make()
        if source == "another zone":
            account.change_records(record.zone, "CREATE", *account.records(other.zone))
            other.delete()
    before = account.records(record.zone)
    with pytest.raises(Failure, match=f"of cluster {other.id}" if source == "another cluster" else "of someone else"):
        record.make()
    for remove in EVERY_REMOVAL.args[1]:
        remove(record)
    assert (account.records(record.zone), len(before)) == (before, 2)


@pytest.mark.parametrize(
    ("theirs", "words"),
    [
        (dns_alias(NAME, HOST), f"someone else (A {NAME}.)"),
        (dns_record(NAME, "A", "192.0.2.1", SetIdentifier="blue", Weight=1), f"(A {NAME}.)"),
        (dns_record(NAME, "AAAA", "2001:db8::1"), f"(AAAA {NAME}.)"),
        (dns_record(NAME, "CNAME", HOST), f"(CNAME {NAME}.)"),
        (dns_record(MARK, "TXT", '"notes"'), f"(TXT {MARK}.)"),
        (dns_record(NAME, "NS", "ns.example.net"), f"delegates {NAME};"),
        (dns_record("prod.example.com", "NS", "ns.example.net"), "delegates prod.example.com;"),
    ],
)
def test_what_is_in_the_way_is_refused_and_never_changed(account, record, theirs, words):
    account.change_records(record.zone, "CREATE", theirs)
    start = len(account.calls())
    ((field, message, value),) = record.findings()["problems"]
    assert (field, value, words in message) == ("api.dns.name", NAME, True)
    with pytest.raises(Failure, match=r"api\.dns\.name"):
        DnsRecord().check(record.call, None, record.values)
    with pytest.raises(Failure, match=r"api\.dns\.name"):
        record.make()
    record.delete()
    assert account.writes(start) == []


def test_a_zone_must_exist_and_hold_the_name_and_a_private_one_warns(account, record):
    assert "is no hosted zone" in record.findings(key=f"Z0:{NAME}")["problems"][0][1]
    assert "is outside example.com" in record.findings(key=f"{record.zone}:api.notexample.com")["problems"][0][1]
    assert record.findings(key=f"{record.zone}:example.com") == {"problems": [], "warnings": []}
    private = f"{account.zone(vpc=(vpc := account.vpc()))}:{NAME}"
    assert f"resolves only in {vpc}" in record.findings(key=private)["warnings"][0]
    assert record.findings(key=private, vpcId=vpc) == {"problems": [], "warnings": []}


@pytest.mark.parametrize("made", [True, False])
def test_a_change_by_someone_else_between_our_read_and_our_write_wins(account, record, made):
    if made:
        record.make()
    seen = DnsName.read(aws_api(REGION), record.key)
    account.change_records(record.zone, "UPSERT", dns_alias(NAME, "theirs.elb.invalid"))
    before = account.records(record.zone)
    with pytest.raises(Overtaken):
        seen.release(record.id) if made else seen.point({marks.ID_TAG: record.id}, HOST, "Z1")
    assert account.records(record.zone) == before


def test_a_deleted_alias_comes_back_after_a_refresh_and_follows_its_balancer(account, record):
    record.make()
    account.change_records(record.zone, "DELETE", *(one for one in account.records(record.zone) if one["Type"] == "A"))
    refreshed = DnsRecord().read(record.call, record.values)
    assert DnsRecord().diff(record.call, refreshed, record.values) == ["target"]
    longest = ".".join(["b" * 60] * 4)
    record.make(record.make(refreshed), target=longest)
    assert [one["AliasTarget"]["DNSName"] for one in account.records(record.zone) if "TTL" not in one] == [
        f"{longest}."
    ]
    record.delete()
    assert account.records(record.zone) == []


def test_a_zone_that_is_an_output_moves_the_record_and_a_renamed_resource_keeps_it(account, record):
    record.make()
    resource, moved = DnsRecord(), record.values | {"key": f"{(zone := account.zone())}:{NAME}"}
    with limited_to(account, *DEPLOYER, dns_policy(record.zone, NAME), dns_policy(zone, NAME)):
        resource.apply(record.call, record.values, resource.check(record.call, record.values, moved))
        resource.delete(record.call, moved)
    assert (account.records(record.zone), len(account.records(zone))) == ([], 2)


def test_a_cluster_without_a_record_needs_no_right_in_route_53(account, record):
    with limited_to(account, *DEPLOYER, policy(statement("route53:*", effect="Deny"))):
        record.sweep_before_up(places=[])
        assert list(find_on_aws([REGION], record.id)[1]) == ["Route 53"]
        with pytest.raises(Failure, match="route53:ListResourceRecordSets"):
            record.destroy()


def test_the_published_policy_allows_no_overwrite_and_no_other_name(account, record):
    deployer = account.client("route53", account.environment["AWS_ACCESS_KEY_ID"])
    for action, name in ("UPSERT", NAME), ("CREATE", "www.example.com"):
        batch = {"Changes": [{"Action": action, "ResourceRecordSet": dns_alias(name, HOST)}]}
        with pytest.raises(ClientError, match="AccessDenied"):
            deployer.change_resource_record_sets(HostedZoneId=record.zone, ChangeBatch=batch)


def test_a_zone_that_is_denied_may_be_another_accounts(account, monkeypatch):
    monkeypatch.setattr(
        DnsName, "read", Mock(side_effect=AwsError("route53:ListResourceRecordSets", "AccessDenied", ""))
    )
    ((field, message, _),) = Record("Z1").findings()["problems"]
    assert (field, "If it is in another account" in message) == ("api.dns.zoneId", True)

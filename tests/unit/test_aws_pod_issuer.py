"""The plugin's bucket and OIDC provider, and what guards and `audit` do with them, against the sandbox."""

import json

import pytest

from clusterwright.aws import marks
from clusterwright.layout.names import bucket_name, bucket_url, new_cluster_id
from clusterwright.layout.pod_issuer import provider_arn
from clusterwright_provider.aws.discovery import find_on_aws
from clusterwright_provider.aws.oidc_providers import OidcProvider
from clusterwright_provider.aws.owned_bucket import OwnedBucket
from clusterwright_provider.aws.pod_roles import check_pod_roles
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.ownership import sweep
from clusterwright_provider.ownership.audit import delete_cluster
from clusterwright_provider.resources import guard
from tests.support.account import tag_list
from tests.support.aws_plugin import plugin_account
from tests.support.policies import DEPLOYER, PREVIEW, denied, limited_to, policy, statement
from tests.support.roles import FIRST, SECOND

pytestmark = pytest.mark.xdist_group("pod issuer")
REGION, KINDS = "us-west-2", ["bucket", "oidc-provider"]
OLDER_POLICIES = [*DEPLOYER, policy(statement(["s3:*", "iam:*OpenIDConnect*"], effect="Deny"))]


@pytest.fixture(scope="module")
def account():
    with plugin_account(denies_nothing=False) as started:
        yield started


class Issuer:
    def __init__(self):
        self.id, self.warnings = new_cluster_id(), []
        self.call = Call("urn", Progress(print, print, self.warnings.append))
        self.scope = {"cloud": "aws", "region": REGION, "account": FIRST, "clusterId": self.id}
        self.name = bucket_name(self.id, "pod-issuer")
        self.url, tags = bucket_url(self.name, REGION), {marks.ID_TAG: self.id, "team": "a"}
        public = json.dumps(policy(statement("s3:GetObject", [f"arn:aws:s3:::{self.name}/keys"], Principal="*")))
        common = {"scope": self.scope, "tags": {**tags, marks.REGION_TAG: REGION}}
        self.bucket = {**common, "key": self.name, "publicPolicy": public, "documents": {"keys": "{}"}}
        self.provider = {**common, "key": provider_arn(self.url, REGION, FIRST), "url": self.url, "audiences": ["sts"]}

    def make(self):
        OwnedBucket().apply(self.call, None, self.bucket)
        OidcProvider().apply(self.call, None, self.provider)

    def guard(self, position, kinds=KINDS):
        values = {"scope": self.scope, "position": position, "members": {}, "tags": {}, "optionalKinds": kinds}
        return values | {"timeoutSeconds": 600, "volumes": "keep"}

    def sweep_before_up(self, kinds=KINDS):
        first, call = guard.Guard(Run()), Call("urn", self.call.progress, 0, {"recorded": [], "slots": {}})
        first.apply(call, None, first.check(call, None, self.guard(0, kinds)))

    def destroy(self, kinds=KINDS):
        guards = guard.Guard(Run())
        for position in (1, 0):
            guards.delete(self.call, self.guard(position, kinds))

    def audit(self):
        (found,), _ = find_on_aws([REGION], self.id)
        delete_cluster(found.cloud, self.call.progress, 60, data_too=False)


@pytest.fixture
def issuer(account, monkeypatch):
    for module, name in (guard, "SETTLE_SECONDS"), (sweep, "GRACE_SECONDS"), (sweep, "POLL_SECONDS"):
        monkeypatch.setattr(module, name, 0.05)
    return Issuer()


@pytest.mark.parametrize("remove", [Issuer.sweep_before_up, Issuer.destroy, Issuer.audit])
def test_what_no_state_has_recorded_is_removed_with_the_provider_first(account, issuer, remove):
    account.bucket(f"{issuer.name}-of-a-user")
    account.oidc_provider(f"{issuer.url}/theirs", {marks.ID_TAG: new_cluster_id()})
    before, start = account.inventory(), len(account.calls())
    issuer.make()
    remove(issuer)
    deletes = [call["operation"] for call in account.writes(start) if call["operation"].startswith("Delete")]
    assert deletes == ["DeleteOpenIDConnectProvider", "DeleteObjects", "DeleteBucket"]
    assert (account.inventory(), denied(account, start)) == (before, [])


def test_audit_takes_look_alikes_for_no_cluster(account, issuer):
    account.look_alikes(issuer.id)
    assert find_on_aws([REGION], issuer.id) == ([], {})


def test_a_create_whose_reply_is_lost_ends_with_one_of_each(account, issuer):
    before = account.inventory()
    for operation in ("CreateBucket", "CreateOpenIDConnectProvider"):
        account.fault(operation, "fail-after")
    issuer.make()
    assert account.met("fail-after") == ["CreateBucket", "CreateOpenIDConnectProvider"]
    OidcProvider().delete(issuer.call, issuer.provider)
    OwnedBucket().delete(issuer.call, issuer.bucket)
    assert account.inventory() == before


def test_a_bucket_that_was_never_tagged_is_removed_only_while_it_is_empty(account, issuer):
    account.s3.put_object(Bucket=account.bucket(issuer.name), Key="theirs")
    issuer.destroy()
    with pytest.raises(Failure, match="is not this cluster's"):
        issuer.make()
    account.s3.delete_object(Bucket=issuer.name, Key="theirs")
    issuer.destroy()
    assert issuer.name not in account.inventory().get("bucket", ())


def test_a_name_that_another_account_has_taken_is_never_used(account, issuer):
    place = {"LocationConstraint": REGION}
    account.client("s3", SECOND).create_bucket(Bucket=issuer.name, CreateBucketConfiguration=place)
    with pytest.raises(Failure, match="is not this cluster's"):
        issuer.make()
    assert OwnedBucket().read(issuer.call, issuer.bucket) is None
    OwnedBucket().delete(issuer.call, issuer.bucket)
    assert account.inventory(SECOND) == {"bucket": [issuer.name]}


def test_a_recorded_bucket_without_the_tags_is_deleted_only_if_it_holds_nothing_of_others(account, issuer):
    account.s3.put_object(Bucket=account.bucket(issuer.name), Key="keys")
    account.s3.put_object(Bucket=issuer.name, Key="theirs")
    start = len(account.calls())
    OwnedBucket().delete(issuer.call, issuer.bucket)
    assert (account.writes(start), "is left alone" in issuer.warnings[0]) == ([], True)
    account.s3.delete_object(Bucket=issuer.name, Key="theirs")
    OwnedBucket().delete(issuer.call, issuer.bucket)
    assert issuer.name not in account.inventory().get("bucket", ())


def test_a_refresh_warns_of_a_provider_that_trusts_a_deleted_bucket(account, issuer):
    issuer.make()
    account.s3.delete_object(Bucket=issuer.name, Key="keys")
    account.s3.delete_bucket(Bucket=issuer.name)
    with limited_to(account, PREVIEW):
        assert OwnedBucket().read(issuer.call, issuer.bucket) is None
    assert f"{issuer.provider['key']} still trusts it" in issuer.warnings[0]


def test_someone_elses_provider_is_never_written_to_and_keeps_the_bucket_that_it_trusts(account, issuer):
    OwnedBucket().apply(issuer.call, None, issuer.bucket)
    arn, start = account.oidc_provider(issuer.url), len(account.calls())
    for olds in (None, issuer.provider | {"tags": {}}):
        with pytest.raises(Failure, match="is not this cluster's"):
            OidcProvider().apply(issuer.call, olds, issuer.provider)
    assert OidcProvider().read(issuer.call, issuer.provider) is None
    OidcProvider().delete(issuer.call, issuer.provider)
    assert "is left alone" in issuer.warnings[0]
    for remove in (issuer.destroy, issuer.audit, lambda: OwnedBucket().delete(issuer.call, issuer.bucket)):
        with pytest.raises(Failure, match=arn):
            remove()
    assert account.writes(start) == []


def test_a_refresh_finds_what_was_changed_and_an_update_keeps_the_tags_of_others(account, issuer):
    issuer.make()
    resources, arn = [(OwnedBucket(), issuer.bucket), (OidcProvider(), issuer.provider)], issuer.provider["key"]
    tags = {**issuer.bucket["tags"], "theirs": "1"}
    account.s3.put_bucket_tagging(Bucket=issuer.name, Tagging={"TagSet": tag_list(tags)})
    account.iam.tag_open_id_connect_provider(OpenIDConnectProviderArn=arn, Tags=tag_list(tags))
    with limited_to(account, PREVIEW):
        assert [resource.read(issuer.call, state) for resource, state in resources] == [issuer.bucket, issuer.provider]

    account.s3.delete_bucket_policy(Bucket=issuer.name)
    account.s3.delete_object(Bucket=issuer.name, Key="keys")
    account.iam.remove_client_id_from_open_id_connect_provider(OpenIDConnectProviderArn=arn, ClientID="sts")
    wanted = {marks.ID_TAG: issuer.id, "owner": "b"}
    for (resource, state), changed in zip(resources, (["publicPolicy", "documents"], ["audiences"]), strict=True):
        found = resource.read(issuer.call, state)
        assert resource.diff(issuer.call, found, state) == changed
        updated = resource.apply(issuer.call, found, state | {"tags": wanted})
        assert resource.read(issuer.call, updated) == updated
    on_bucket = account.s3.get_bucket_tagging(Bucket=issuer.name)["TagSet"]
    on_provider = account.iam.get_open_id_connect_provider(OpenIDConnectProviderArn=arn)["Tags"]
    for found in (on_bucket, on_provider):
        assert {tag["Key"]: tag["Value"] for tag in found} == {**wanted, "theirs": "1"}


def test_older_policies_serve_only_a_cluster_that_never_had_an_issuer(account, issuer):
    vpc, start = account.vpc(tags={marks.ID_TAG: issuer.id}), len(account.calls())
    with limited_to(account, *OLDER_POLICIES):
        issuer.sweep_before_up(kinds=[])
        issuer.destroy(kinds=[])
        assert (vpc in account.inventory().get("vpc", ()), denied(account, start)) == (False, [])
        with pytest.raises(Failure, match="iam:ListOpenIDConnectProviders"):
            issuer.destroy()
        account.vpc(tags={marks.ID_TAG: issuer.id})
        found, unread = find_on_aws([REGION], issuer.id)
    assert (len(found), list(unread)) == (1, ["the list of buckets and OIDC providers"])


def test_preview_finds_a_public_access_block_a_foreign_provider_and_a_missing_policy(account, issuer):
    def said(**asked):
        usual = {"region": REGION, "clusterId": issuer.id, "url": "", "hasBucket": False, "policyArns": {}}
        with limited_to(account, PREVIEW):
            reply = check_pod_roles(usual | asked)
        return [problem[0] for problem in reply["problems"]], len(reply["warnings"])

    issuer.make()
    assert said() == said(url=issuer.url) == ([], 0)
    assert said(url=issuer.url, clusterId="") == (["aws.podIssuer.url"], 0)
    with account.blocking_public_buckets():
        assert (said(), said(hasBucket=True), said(url=issuer.url)) == ((["aws.podIssuer"], 0), ([], 1), ([], 0))
    arns = {"real": "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess", "misspelt": "arn:aws:iam::aws:policy/S3ReadOnly"}
    assert said(policyArns=arns) == (["misspelt"], 0)

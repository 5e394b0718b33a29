"""Pod roles through the real engine. No machine boots, so the test signs the tokens with the cluster's key."""

import json

import pytest
import urllib3
from botocore.exceptions import ClientError

from tests.support.account import counts
from tests.support.creates import POD_ROLE_CREATE_CALLS
from tests.support.interruptions import kill_at_next_held_reply
from tests.support.payloads import files_of, payloads
from tests.support.pod_roles import OWN_URL, ROLE, assume, token_for
from tests.support.policies import APPLY, DEPLOYER, PREVIEW, limited_to, policy, statement
from tests.support.specs import spec

pytestmark = pytest.mark.slow
READER = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
MAY_WRITE = policy(statement("s3:PutObject", "arn:aws:s3:::uploads/*"))


def with_role(role=ROLE, **more):
    return spec(aws={"podRoles": {"uploads": role}, **more}, backup=False)


def session_for(account, project, service_account="shop:web"):
    outputs, (payload,) = project.outputs(), payloads(account).values()
    issuer, key = outputs["podIssuer"], files_of(payload)["/etc/clusterwright/pki/sa.key"]
    token = token_for(issuer["url"], key, issuer["documents"], service_account)
    return assume(account, outputs["podRoles"]["uploads"], token)


def test_a_role_is_previewed_made_used_edited_and_destroyed(account, project):
    account.look_alikes()
    account.bucket("uploads")
    made = account.iam.create_policy(PolicyName="boundary", PolicyDocument=json.dumps(policy(statement("*"))))
    more = {"iam": {"permissionsBoundary": made["Policy"]["Arn"]}, "tags": {"team": "shop"}}
    before, start = account.inventory(), len(account.calls())
    project.configure(with_role(ROLE | {"policy": MAY_WRITE, "policyArns": [READER]}, **more))
    with account.blocking_public_buckets():
        assert "aws.podIssuer: account 123456789012 blocks public buckets" in project.preview(fails=True)
    assert "warning" not in project.preview_and_up()
    assert {call["operation"] for call in account.writes(start)} >= set(POD_ROLE_CREATE_CALLS)

    outputs = project.json("pulumi", "stack", "output", "--json")
    arn, (payload,) = outputs["podRoles"]["uploads"], payloads(account).values()
    assert arn in payload
    assert f"--service-account-issuer={outputs['podIssuer']['url']}" in payload
    role = account.iam.get_role(RoleName=arn.rpartition("/")[2])["Role"]
    assert role["PermissionsBoundary"]["PermissionsBoundaryArn"] == made["Policy"]["Arn"]
    (bucket,), (provider,) = (
        set(account.inventory()[kind]) - set(before[kind]) for kind in ("bucket", "oidc-provider")
    )
    on_provider = account.iam.get_open_id_connect_provider(OpenIDConnectProviderArn=provider)["Tags"]
    for tags in (role["Tags"], on_provider, account.s3.get_bucket_tagging(Bucket=bucket)["TagSet"]):
        assert {"Key": "team", "Value": "shop"} in tags
    account.s3.put_object(Bucket=bucket, Key="private")
    paths = [*outputs["podIssuer"]["documents"], "private", ""]
    replies = [urllib3.request("GET", f"{account.urls[0]}/{bucket}/{path}", timeout=30) for path in paths]
    assert [reply.status for reply in replies] == [200, 200, 403, 403]

    s3 = account.client("s3", session_for(account, project))
    s3.put_object(Bucket="uploads", Key="a")
    assert s3.list_objects_v2(Bucket="uploads")["KeyCount"] == 1
    account.s3.delete_object(Bucket="uploads", Key="a")
    with pytest.raises(ClientError, match="AccessDenied"):
        session_for(account, project, "shop:other")

    with limited_to(account, PREVIEW):
        assert "warning" not in project.preview("--refresh", "--expect-no-changes")
        (audited,) = project.json("clusterwright", "audit", "--json", "--region", "us-west-2")["clusters"]
    assert {bucket, provider} <= {item["id"] for item in audited["objects"]}
    replacing = ("--replace", project.urn("AwsBucket", "cluster-pod-issuer"))
    assert "A bucket cannot be replaced" in project.preview(*replacing, fails=True)

    project.configure(with_role(**more)).up()
    assert account.iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"] == []
    assert "s3:" not in str(account.iam.get_role_policy(RoleName=role["RoleName"], PolicyName="clusterwright"))
    project.destroy()
    assert account.inventory() == before


def test_the_user_can_host_the_issuer_where_buckets_may_not_be_public(account, project):
    foreign = account.oidc_provider(OWN_URL)
    (new,) = (one for one in APPLY["Statement"] if one["Sid"] == "NewOidcProviders")
    widened = policy(new | {"Resource": "arn:*:iam::*:oidc-provider/oidc.example.com/dev/2"})
    with account.blocking_public_buckets(), limited_to(account, *DEPLOYER, widened):
        project.configure(with_role(podIssuer={"url": OWN_URL}))
        assert f"has the OIDC provider {foreign} of someone else" in project.up(fails=True)
        project.configure(with_role(podIssuer={"url": f"{OWN_URL}/2"})).up()
    assert "bucket" not in account.inventory()
    account.host(f"{OWN_URL}/2", project.outputs()["podIssuer"]["documents"])
    assert session_for(account, project)
    project.destroy()
    assert account.inventory()["oidc-provider"] == [foreign]


def test_up_converges_when_it_is_killed_at_every_create(account, project):
    project.configure(with_role(ROLE | {"policyArns": [READER]}))
    for operation in POD_ROLE_CREATE_CALLS:
        account.fault(operation, "hold")
    while kill_at_next_held_reply(account, project):
        pass
    assert sorted(account.met("hold")) == sorted(POD_ROLE_CREATE_CALLS)
    assert counts(account.inventory()).items() >= {"bucket": 1, "oidc-provider": 1, "role": 2}.items()
    assert session_for(account, project)
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.parametrize(("operation", "then"), [("CreateBucket", "up"), ("CreateOpenIDConnectProvider", "destroy")])
def test_a_killed_create_is_cleaned_up_even_if_the_spec_no_longer_has_an_issuer(account, project, operation, then):
    account.fault(operation, "hold")
    assert kill_at_next_held_reply(account, project.configure(with_role()))
    getattr(project.configure(spec(control_planes=0)), then)()
    assert not account.inventory().keys() & {"bucket", "oidc-provider"}

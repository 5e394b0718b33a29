"""The sandbox's S3, and its STS's checks of a web identity token."""

import itertools
import json

import boto3
import pytest
import urllib3
from botocore.config import Config
from botocore.exceptions import ClientError
from werkzeug.test import Client

from clusterwright.aws.policies import trust_pods
from clusterwright.boot.pki import new_pki
from clusterwright.boot.pod_issuer import issuer_documents
from clusterwright_sandbox.boot import services
from clusterwright_sandbox.session import running
from tests.support.account import Account
from tests.support.pod_roles import OWN_URL, assume, token_for
from tests.support.policies import policy, statement
from tests.support.roles import FIRST, SECOND

pytestmark = pytest.mark.xdist_group("s3")
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def account():
    with running(["aws"]) as sandbox:
        yield Account(sandbox.environment)


@pytest.fixture
def bucket(account):
    name = account.bucket(f"bucket-{next(NUMBERS)}")
    for key in ("open", "shut"):
        account.s3.put_object(Bucket=name, Key=key, Body=b"\xff\x00")
    return name


def refused(code):
    return pytest.raises(ClientError, match=rf"\({code}\)")


def anonymous(account, path, method="GET"):
    return urllib3.request(method, f"{account.urls[0]}/{path}", timeout=30, retries=False).status


def test_a_bucket_is_public_only_by_its_policy_and_only_while_no_block_forbids_that(account, bucket):
    public = json.dumps(policy(statement("s3:GetObject", f"arn:aws:s3:::{bucket}/open", Principal="*")))
    with pytest.raises(ClientError, match="BlockPublicPolicy"):
        account.s3.put_bucket_policy(Bucket=bucket, Policy=public)
    with refused("AccessControlListNotSupported"):
        account.s3.put_object(Bucket=bucket, Key="open", ACL="public-read")
    account.s3.delete_public_access_block(Bucket=bucket)
    assert anonymous(account, f"{bucket}/open") == 403
    account.s3.put_bucket_policy(Bucket=bucket, Policy=public)
    assert [anonymous(account, f"{bucket}/{key}") for key in ("open", "shut", "none", "")] == [200, 403, 403, 403]
    assert anonymous(account, f"{bucket}/open", "PUT") == anonymous(account, "new-bucket", "PUT") == 403
    with account.blocking_public_buckets():
        assert anonymous(account, f"{bucket}/open") == 403
        with pytest.raises(ClientError, match="BlockPublicPolicy"):
            account.s3.put_bucket_policy(Bucket=bucket, Policy=public)


def test_a_key_that_may_only_write_can_upload_in_parts_and_do_nothing_else(account, bucket):
    account.limit("WRITER", [policy(statement("s3:PutObject", f"arn:aws:s3:::{bucket}/in/*"))])
    writer, where = account.client("s3", "WRITER"), {"Bucket": bucket, "Key": "in/a b+c%"}
    upload = {**where, "UploadId": writer.create_multipart_upload(**where)["UploadId"]}
    part = {"PartNumber": 1, "ETag": writer.upload_part(**upload, PartNumber=1, Body=b"data")["ETag"]}
    writer.complete_multipart_upload(**upload, MultipartUpload={"Parts": [part]})
    assert account.s3.head_object(**where)["ContentLength"] == 4
    assert f"{bucket}/in/a b+c%" in account.inventory()["bucket-object"]
    for action, call in {
        "PutObject": lambda: writer.put_object(Bucket=bucket, Key="out"),
        "GetObject": lambda: writer.copy_object(**where, CopySource=f"{bucket}/shut"),
        "ListBucket": lambda: writer.list_objects_v2(Bucket=bucket),
        "DeleteObject": lambda: writer.delete_objects(Bucket=bucket, Delete={"Objects": [{"Key": "in/a"}]}),
        "ListAllMyBuckets": writer.list_buckets,
    }.items():
        with pytest.raises(ClientError, match=f"not authorized to perform: s3:{action} "):
            call()


def test_another_account_needs_the_buckets_policy_and_cannot_take_its_name(account, bucket):
    other = account.client("s3", SECOND)
    with refused("AccessDenied"):
        other.get_object(Bucket=bucket, Key="open")
    with refused("BucketAlreadyExists"):
        other.create_bucket(Bucket=bucket, CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    grant = statement("s3:GetObject", f"arn:aws:s3:::{bucket}/*", Principal={"AWS": SECOND})
    ban = statement("s3:*", f"arn:aws:s3:::{bucket}/shut", "Deny", Principal={"AWS": FIRST})
    account.s3.put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy(grant, ban)))
    assert other.get_object(Bucket=bucket, Key="shut")["Body"].read() == b"\xff\x00"
    for client, more in (account.s3, {}), (other, {"ExpectedBucketOwner": SECOND}):
        with refused("AccessDenied"):
            client.get_object(Bucket=bucket, Key="shut", **more)


def test_a_presigned_url_acts_as_its_signer_until_it_expires(account, bucket):
    account.limit("POWERLESS", [])

    def status(key, seconds):
        session, config = boto3.Session(key, "secret", region_name="us-west-2"), Config(signature_version="s3v4")
        client = session.client("s3", endpoint_url=account.urls[0], config=config)
        url = client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "shut"}, seconds)
        return anonymous(account, url.removeprefix(f"{account.urls[0]}/"))

    assert [status("FOREIGN", 60), status("FOREIGN", 0), status("POWERLESS", 60)] == [200, 403, 403]


def test_a_machines_call_reaches_s3_with_its_method_path_and_query(account, bucket, monkeypatch, tmp_path):
    for name in ("repository", "root_image", "Registry"):
        monkeypatch.setattr(services, name, lambda *_, **__: tmp_path)
    router = Client(services.Services(account.urls[0], {}, upstream=False))
    signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=FOREIGN/20000101/us-west-2/s3/aws4_request, Signature=0"}
    assert router.put(f"/aws/{bucket}/a b", data=b"\xff", headers=signed).headers["ETag"]
    assert router.head(f"/aws/{bucket}/a b", headers=signed).headers["Content-Length"] == "1"
    assert router.get(f"/aws/{bucket}?list-type=2&prefix=a", headers=signed).text.count("<Key>") == 1
    assert router.get(f"/aws/{bucket}/a b").status_code == 403


def test_sts_checks_the_published_key_the_audience_the_expiry_and_the_trust_policy(account):
    pki = new_pki()
    documents, key = issuer_documents(OWN_URL, pki["sa.pub"]), pki["sa.key"]
    trust = trust_pods(f"arn:aws:iam::{FIRST}:oidc-provider/oidc.example.com/dev", "system:serviceaccount:shop:web")
    arn = account.iam.create_role(RoleName="pods", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
    good = token_for(OWN_URL, key, documents)

    def assert_refused(words, token=good, role=arn):
        with pytest.raises(ClientError, match=words):
            assume(account, role, token)

    assert_refused("No OpenIDConnect provider")
    provider = account.oidc_provider(OWN_URL)
    assert_refused("Couldn't retrieve verification key")
    account.host(OWN_URL, documents)
    assert "assumed-role/pods/" in account.client("sts", assume(account, arn, good)).get_caller_identity()["Arn"]

    assert_refused("Signature verification failed", token_for(OWN_URL, pki["ca.key"], documents))
    assert_refused("ExpiredTokenException", token_for(OWN_URL, key, documents, exp=1))
    assert_refused("Incorrect token audience", vault := token_for(OWN_URL, key, documents, aud="vault"))
    account.iam.add_client_id_to_open_id_connect_provider(OpenIDConnectProviderArn=provider, ClientID="vault")
    assert_refused("AccessDenied", vault)
    assert_refused("AccessDenied", token_for(OWN_URL, key, documents, "shop:other"))
    assert_refused("AccessDenied", role=f"{arn}-deleted")
    assert_refused("not a valid JWT", "any text")
    with account.blocking_public_buckets():
        assert_refused("Couldn't retrieve verification key")

"""Lists what IAM must allow for one call to S3, whose actions are often not named after its operations."""

from collections.abc import Iterator
from urllib.parse import unquote

from clusterwright_sandbox.aws.call import Call, Refusal
from clusterwright_sandbox.aws.iam.decision import Access, Caller
from clusterwright_sandbox.aws.s3.buckets import bucket_called, policy_towards

_ACTIONS = {
    "ListBuckets": "ListAllMyBuckets",
    **dict.fromkeys(("HeadBucket", "ListObjects", "ListObjectsV2"), "ListBucket"),
    "ListObjectVersions": "ListBucketVersions",
    "ListMultipartUploads": "ListBucketMultipartUploads",
    "ListParts": "ListMultipartUploadParts",
    **dict.fromkeys(("HeadObject", "GetObjectAttributes"), "GetObject"),
    **dict.fromkeys(("CreateMultipartUpload", "UploadPart", "CompleteMultipartUpload"), "PutObject"),
    **dict.fromkeys(("CopyObject", "UploadPartCopy"), "PutObject"),
    "DeleteObjects": "DeleteObject",
    "DeleteBucketTagging": "PutBucketTagging",
    "GetPublicAccessBlock": "GetBucketPublicAccessBlock",
    **dict.fromkeys(("PutPublicAccessBlock", "DeletePublicAccessBlock"), "PutBucketPublicAccessBlock"),
    "GetBucketEncryption": "GetEncryptionConfiguration",
    **dict.fromkeys(("PutBucketEncryption", "DeleteBucketEncryption"), "PutEncryptionConfiguration"),
    "GetBucketLifecycleConfiguration": "GetLifecycleConfiguration",
    **dict.fromkeys(("PutBucketLifecycleConfiguration", "DeleteBucketLifecycle"), "PutLifecycleConfiguration"),
}
_BY_VERSION = ("GetObject", "DeleteObject")


def s3_accesses(call: Call, caller: Caller) -> Iterator[Access]:
    if not call.operation:
        raise NotImplementedError("this request to S3")
    action, name = _ACTIONS.get(call.operation, call.operation), call.get("Bucket")
    if call.service == "s3control" and not name:
        verb = "Get" if call.is_read else "Put"
        yield Access(f"s3:{verb}AccountPublicAccessBlock", "*", owner=call.get("AccountId"))
    elif call.operation == "ListBuckets":
        yield Access(f"s3:{action}", "*", owner=call.account)
    elif call.operation == "CreateBucket":
        tags = {f"aws:RequestTag/{tag['Key']}": tag["Value"] for tag in call.parameters["Tags"]}
        for needed in [action, *(["TagResource"] if tags else [])]:
            yield Access(f"s3:{needed}", f"arn:aws:s3:::{name}", tags, owner=call.account)
    else:
        for target in call.parameters.get("Objects") or [{"Key": call.get("Key"), "VersionId": call.get("versionId")}]:
            is_of_version = action in _BY_VERSION and target.get("VersionId")
            yield from _in_bucket(call, caller, action + ("Version" if is_of_version else ""), name, target["Key"])
        if source := unquote(call.get("CopySource").partition("?")[0]).removeprefix("/"):
            yield from _in_bucket(call, caller, "GetObject", *source.split("/", 1))


def _in_bucket(call: Call, caller: Caller, action: str, name: str, key: str) -> Iterator[Access]:
    if (bucket := bucket_called(name)) is None:
        raise Refusal("NoSuchBucket", "The specified bucket does not exist", 404)
    if name == call.get("Bucket") and call.get("ExpectedBucketOwner") not in ("", bucket.account_id):
        raise Refusal("AccessDenied", "Access Denied", 403)
    policy, context = policy_towards(bucket, caller.account), {"s3:prefix": call.get("prefix")}
    yield Access(f"s3:{action}", bucket.arn + (f"/{key}" if key else ""), context, policy, bucket.account_id)
    if action == "GetObject" and key not in bucket.keys:  # Only who may list a bucket is told what it lacks.
        yield Access("s3:ListBucket", bucket.arn, context, policy, bucket.account_id)

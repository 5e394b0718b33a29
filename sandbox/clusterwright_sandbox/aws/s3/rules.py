"""What S3 refuses or does by itself, and moto does not."""

import json
import re
from datetime import UTC, datetime, timedelta

from moto.iam.access_control import PermissionResult
from moto.s3.models import FakeBucket, PublicAccessBlock

from clusterwright_sandbox.aws.call import Call, Refusal
from clusterwright_sandbox.aws.iam.language import listed
from clusterwright_sandbox.aws.s3.buckets import bucket_called, is_blocked, is_public

_HARMLESS_ACLS = ("", "private", "bucket-owner-full-control")


def patch_moto() -> None:
    """The front has decided by the time moto is asked. moto's own check ignores conditions and most principals."""
    FakeBucket.get_permission = lambda *_: PermissionResult.PERMITTED  # type: ignore[method-assign]


def enforce(call: Call) -> None:
    if call.get("X-Amz-Expires"):
        signed = datetime.strptime(call.get("X-Amz-Date"), "%Y%m%dT%H%M%S%z")
        if datetime.now(UTC) > signed + timedelta(seconds=int(call.get("X-Amz-Expires"))):
            raise Refusal("AccessDenied", "Request has expired", 403)
    if call.operation == "CreateBucket" and not re.fullmatch("[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", call.get("Bucket")):
        raise Refusal("InvalidBucketName", "The specified bucket is not valid.")
    if call.operation in ("PutBucketAcl", "PutObjectAcl") or call.get("ACL") not in _HARMLESS_ACLS:
        raise Refusal("AccessControlListNotSupported", "The bucket does not allow ACLs")
    if call.operation == "PutBucketPolicy":
        _check_policy(call)


def _check_policy(call: Call) -> None:
    bucket = bucket_called(call.get("Bucket"))
    try:
        policy = json.loads(call.get("Policy"))
        statements = listed(policy["Statement"])
        resources = [arn for one in statements for arn in listed(one.get("Resource") or one["NotResource"])]
        is_valid = all(
            one["Effect"] in ("Allow", "Deny") and one.keys() & {"Principal", "NotPrincipal"} for one in statements
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        is_valid = False
    if not (is_valid and all(arn.partition("/")[0] == bucket.arn for arn in resources)):
        raise Refusal("MalformedPolicy", "The policy is not valid, or names a resource outside the bucket")
    if is_public(policy) and is_blocked(bucket, "block_public_policy"):
        message = "Public policies are prevented by the BlockPublicPolicy setting in S3 Block Public Access."
        raise Refusal("AccessDenied", message, 403)


def complete_new_bucket(call: Call) -> None:
    """A new bucket blocks all public access, and has the tags of its create."""
    bucket = bucket_called(call.get("Bucket"))
    bucket.public_access_block = PublicAccessBlock(*["true"] * 4)
    if tags := {tag["Key"]: tag["Value"] for tag in call.parameters["Tags"]}:
        call.backend("s3").put_bucket_tagging(bucket.name, tags)

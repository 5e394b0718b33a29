"""An S3 bucket that the cluster owns."""

import json
from collections.abc import Mapping, Sequence

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.contract import BUCKET, BucketValues, BucketWriter
from clusterwright.aws.ledger import AwsLedger
from clusterwright.engine.resources import PluginResource, later
from clusterwright.layout.names import bucket_name, partition_of


def own_bucket(
    name: str,
    ledger: AwsLedger,
    parent: pulumi.Resource,
    *,
    purpose: str,
    documents: pulumi.Input[Mapping[str, str]],
    public: Sequence[str] = (),
    writer: BucketWriter | None = None,
) -> PluginResource[BucketValues]:
    """`documents` are JSON texts by key, and are not secret. Anyone may read the keys in `public`, and no other.

    `purpose` must be one of `marks.BUCKET_PURPOSES`. The bucket is deleted together with everything in it.
    """
    assert purpose in marks.BUCKET_PURPOSES
    bucket = ledger.cluster_id.apply(lambda cluster_id: bucket_name(cluster_id, purpose))

    def policy(known: str) -> str:
        objects = [f"arn:{partition_of(ledger.region)}:s3:::{known}/{key}" for key in public]
        statement = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": objects}
        return json.dumps({"Version": "2012-10-17", "Statement": [statement]})

    values = BucketValues(
        scope=later(ledger.scope),
        key=later(bucket),
        tags={},
        publicPolicy=later(bucket.apply(policy)) if public else "",
        documents=later(documents),
    )
    recorded = ledger.recorded.get(BUCKET, name)
    if writer or (recorded and recorded.get("writer")):  # An input that is merely left out would not count as a change.
        values["writer"] = writer or {}
    return ledger.own_in_plugin(BUCKET, name, parent, values)

"""The bucket that a cluster on AWS makes for its backups, unless it borrows one."""

import json

import pulumi

from clusterwright.aws.bucket import own_bucket
from clusterwright.aws.contract import BUCKET, BucketWriter
from clusterwright.aws.layout import AwsLayout
from clusterwright.aws.ledger import AwsLedger
from clusterwright.aws.policies import backup_writer
from clusterwright.engine.resources import later
from clusterwright.layout.backups import BUCKET_PURPOSE, location_of
from clusterwright.spec.groups import CONTROL_PLANE


def declare_backup_bucket(cluster: str, ledger: AwsLedger, layout: AwsLayout, parent: pulumi.Resource) -> None:
    """Once made, it stays until destroy. Otherwise one edit of `backup` would delete every snapshot."""
    name, backup = f"{cluster}-{BUCKET_PURPOSE}", layout.spec.backups
    is_used = backup is not None and not backup.bucket
    if not (is_used or ledger.recorded.get(BUCKET, name)):
        return
    writer = None
    # We may not change a borrowed role, so the bucket's own policy lets it in.
    if is_used and (profile := layout.groups[CONTROL_PLANE].machine.instance_profile):
        rights = ledger.cluster_id.apply(lambda id_: json.dumps(backup_writer(location_of(layout.spec, id_), id_)))
        writer = BucketWriter(profile=profile.name, statements=later(rights))
    own_bucket(name, ledger, parent, purpose=BUCKET_PURPOSE, documents={}, writer=writer)

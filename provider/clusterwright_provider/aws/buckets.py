"""The calls to S3 about one of the cluster's buckets, and the listing of them all."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clusterwright.aws import marks
from clusterwright.layout.names import bucket_name, controller_name
from clusterwright_provider.aws.api import AwsApi, AwsError, Item, batches, tag_list, tags_of, unless_gone

BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")
_MOST_IN_A_DELETE = 1000


class Bucket:
    """Bucket names are shared by all accounts, so each call says whose bucket it expects."""

    def __init__(self, api: AwsApi, name: str) -> None:
        self._api, self.name = api, name

    def call(self, operation: str, **arguments: Any) -> Item:
        return self._api.call("s3", operation, Bucket=self.name, ExpectedBucketOwner=self._api.account, **arguments)

    def read(self, operation: str, **arguments: Any) -> Item:
        """Returns nothing for a setting or an object that the bucket does not have."""
        try:
            return self.call(operation, **arguments)
        except AwsError as error:
            if error.not_found and error.code != "NoSuchBucket":
                return {}
            raise

    def tags(self) -> dict[str, str] | None:
        """Returns None if the bucket is gone."""
        return next(iter(unless_gone(lambda: [tags_of(self.read("get_bucket_tagging"), "TagSet")])), None)

    def is_of(self, cluster_id: str, tags: Mapping[str, str]) -> bool:
        """The create carries the tags, but an endpoint that does not know of tags there makes a bucket without them.

        So an empty bucket with no tag at all counts too, if it has exactly a name that this cluster would give it.
        """
        if tags:
            return tags.get(marks.ID_TAG) == cluster_id
        is_named = self.name in (bucket_name(cluster_id, purpose) for purpose in marks.BUCKET_PURPOSES)
        return is_named and self.is_empty()

    def is_empty(self) -> bool:
        return not unless_gone(lambda: _entries(self.call("list_object_versions", MaxKeys=1)))

    def keys(self) -> set[str]:
        """Includes the keys that have only old versions."""
        return {item["Key"] for item in self._listed("Versions")}

    def create(self, tags: Mapping[str, str]) -> None:
        place = {} if self._api.region == "us-east-1" else {"LocationConstraint": self._api.region}
        configuration = {**place, "Tags": tag_list(tags)}
        self._api.call("s3", "create_bucket", Bucket=self.name, CreateBucketConfiguration=configuration)

    def delete(self) -> None:
        """Deletes everything in the bucket, with its old versions, and then the bucket."""
        for kind in ("Versions", "DeleteMarkers"):
            versions = [{"Key": item["Key"], "VersionId": item["VersionId"]} for item in self._listed(kind)]
            for batch in batches(versions, _MOST_IN_A_DELETE):
                for error in self.call("delete_objects", Delete={"Objects": batch, "Quiet": True}).get("Errors", ()):
                    raise AwsError("s3:DeleteObjects", error["Code"], error["Message"])
        self.call("delete_bucket")

    def _listed(self, kind: str) -> Iterable[Item]:
        where = {"Bucket": self.name, "ExpectedBucketOwner": self._api.account}
        return self._api.items("s3", "list_object_versions", kind, **where)


def bucket_names(api: AwsApi, cluster_id: str = "") -> list[str]:
    """Lists the account's buckets in this region whose names could be this cluster's, or else any cluster's."""
    listed = api.items("s3", "list_buckets", "Buckets", Prefix=controller_name(cluster_id), BucketRegion=api.region)
    return [item["Name"] for item in listed]


def buckets_of(api: AwsApi, cluster_id: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields the name and tags of each bucket of the cluster."""
    for name in bucket_names(api, cluster_id):
        if (tags := (bucket := Bucket(api, name)).tags()) is not None and bucket.is_of(cluster_id, tags):
            yield name, tags


def _entries(page: Item) -> list[Item]:
    return [*page.get("Versions", ()), *page.get("DeleteMarkers", ())]

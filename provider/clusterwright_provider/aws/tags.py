"""Reads the tags that the cluster's objects have at this moment, and tells ours from those of other tools."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from clusterwright.aws import marks
from clusterwright.aws.contract import TagKeysArguments, TagKeysReply
from clusterwright_provider.aws.api import AwsApi, aws_api, tags_of
from clusterwright_provider.aws.listings import get_from_iam, with_tags
from clusterwright_provider.base.parallel import side_by_side

Pairs = Iterator[tuple[str, str]]  # an object's id, and the key of one of its tags
_IAM = {marks.ROLE.name: ("role", "Role"), marks.INSTANCE_PROFILE.name: ("instance_profile", "InstanceProfile")}
_BALANCING = (marks.BALANCER.name, marks.TARGET_GROUP.name, marks.LISTENER.name)


def tag_keys(arguments: TagKeysArguments) -> TagKeysReply:
    api, kinds = aws_api(arguments["region"]), arguments["kinds"]
    listings = [partial(_in_iam, api, key, *_IAM[kind]) for key, kind in kinds.items() if kind in _IAM]
    listings.append(partial(_in_balancing, api, [key for key, kind in kinds.items() if kind in _BALANCING]))
    listings.append(partial(_in_ec2, api, [key for key, kind in kinds.items() if kind not in (*_IAM, *_BALANCING)]))
    found = defaultdict(list)
    for key, tag in side_by_side(listings):
        found[key].append(tag)
    return TagKeysReply(keys=dict(found))


def own_tags(recorded: Mapping[str, str], present: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in present.items() if key in recorded}


def tag_changes(earlier: Mapping[str, str], wanted: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Returns the tags to set, and the keys to remove. A tag that neither has is another tool's, and stays."""
    changed = {key: value for key, value in wanted.items() if earlier.get(key) != value}
    return changed, sorted(earlier.keys() - wanted.keys())


def _in_iam(api: AwsApi, name: str, noun: str, title: str) -> Pairs:
    for item in get_from_iam(api, name, noun, title):
        yield from ((name, tag) for tag in tags_of(item))


def _in_balancing(api: AwsApi, arns: Sequence[str]) -> Pairs:
    return ((item["arn"], tag) for item, tags in with_tags(api, [{"arn": arn} for arn in arns], "arn") for tag in tags)


def _in_ec2(api: AwsApi, ids: Sequence[str]) -> Pairs:
    return ((item["ResourceId"], item["Key"]) for item in api.ec2("describe_tags", "Tags", "resource-id", ids))

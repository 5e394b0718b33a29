"""Which tags the cluster's objects have just now, whoever set them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from clusterwright.aws import marks
from clusterwright_provider.aws.api import AwsApi, aws_api, tags_of, unless_gone
from clusterwright_provider.aws.balancers import with_tags
from clusterwright_provider.base.parallel import side_by_side

Pairs = Iterator[tuple[str, str]]  # an object's id, and one key
_IAM = {marks.ROLE.name: ("role", "Role"), marks.INSTANCE_PROFILE.name: ("instance_profile", "InstanceProfile")}
_BALANCING = (marks.BALANCER.name, marks.TARGET_GROUP.name, marks.LISTENER.name)


def tag_keys(region: str, kinds: Mapping[str, str]) -> dict[str, list[str]]:
    """`kinds` gives each object's kind by its id. An object that is gone is left out."""
    api = aws_api(region)
    listings = [partial(_in_iam, api, key, *_IAM[kind]) for key, kind in kinds.items() if kind in _IAM]
    listings.append(partial(_in_balancing, api, [key for key, kind in kinds.items() if kind in _BALANCING]))
    listings.append(partial(_in_ec2, api, [key for key, kind in kinds.items() if kind not in (*_IAM, *_BALANCING)]))
    found = defaultdict(list)
    for key, tag in side_by_side(listings):
        found[key].append(tag)
    return dict(found)


def _in_iam(api: AwsApi, name: str, noun: str, title: str) -> Pairs:
    for item in unless_gone(lambda: [api.call("iam", f"get_{noun}", **{f"{title}Name": name})[title]]):
        yield from ((name, tag) for tag in tags_of(item))


def _in_balancing(api: AwsApi, arns: Sequence[str]) -> Pairs:
    return ((item["arn"], tag) for item, tags in with_tags(api, [{"arn": arn} for arn in arns], "arn") for tag in tags)


def _in_ec2(api: AwsApi, ids: Sequence[str]) -> Pairs:
    return ((item["ResourceId"], item["Key"]) for item in api.ec2("describe_tags", "Tags", "resource-id", ids))

"""Finds the AMIs that a spec's `image` refers to."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from clusterwright_provider.aws.api import AwsApi, Item

# The account that publishes Ubuntu's images, by the start of the region's name. The first match counts.
_CANONICAL_ACCOUNTS = {"us-gov": "513442679011", "cn": "837727238323", "": "099720109477"}
_UBUNTU = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{}-server-*"
_UBUNTU_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


def matching_images(
    api: AwsApi, reference: Mapping[str, str], architectures: Sequence[str], preferred: Sequence[str]
) -> list[Item]:
    """An empty reference matches the newest Ubuntu image for one of these architectures.

    `preferred` holds the ids of images that were chosen earlier. The first that still exists and fits is chosen again.
    """
    if "id" in reference:
        return _images_with_ids(api, [reference["id"]])
    earlier = sorted(_images_with_ids(api, preferred), key=lambda image: preferred.index(image["ImageId"]))
    if "name" in reference:  # Anyone can publish an image under any name, so we search only the account's own.
        return earlier[:1] or _images_named(api, reference["name"], "self")
    owner = next(owner for start, owner in _CANONICAL_ACCOUNTS.items() if api.region.startswith(start))
    architecture = next((_UBUNTU_ARCHITECTURES[a] for a in architectures if a in _UBUNTU_ARCHITECTURES), "none")
    pattern = _UBUNTU.format(architecture)
    if fitting := [image for image in earlier if image["OwnerId"] == owner and fnmatchcase(image["Name"], pattern)]:
        return fitting[:1]
    available = [image for image in _images_named(api, pattern, owner) if image["State"] == "available"]
    return sorted(available, key=lambda image: image["CreationDate"])[-1:]


def _images_with_ids(api: AwsApi, ids: Sequence[str]) -> list[Item]:
    return api.ec2("describe_images", "Images", "image-id", ids, IncludeDeprecated=True)


def _images_named(api: AwsApi, pattern: str, owner: str) -> list[Item]:
    return api.ec2("describe_images", "Images", "name", [pattern], Owners=[owner])

"""Finds the AMIs that a spec's `image` refers to."""

from collections.abc import Mapping, Sequence

from clusterwright_provider.aws.api import AwsApi, Item

# The account that publishes Ubuntu's images, by the start of the region's name. The first match counts.
_CANONICAL_ACCOUNTS = {"us-gov": "513442679011", "cn": "837727238323", "": "099720109477"}
_UBUNTU = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{}-server-*"
_UBUNTU_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


def matching_images(api: AwsApi, reference: Mapping[str, str], architectures: Sequence[str]) -> list[Item]:
    """An empty reference matches the newest Ubuntu image for one of these architectures."""
    if "id" in reference:
        return images_with_id(api, reference["id"])
    if "name" in reference:  # Anyone can publish an image under any name, so we search only the account's own.
        return _images_named(api, reference["name"], "self")
    owner = next(owner for start, owner in _CANONICAL_ACCOUNTS.items() if api.region.startswith(start))
    architecture = next((_UBUNTU_ARCHITECTURES[a] for a in architectures if a in _UBUNTU_ARCHITECTURES), "none")
    listed = _images_named(api, _UBUNTU.format(architecture), owner)
    return sorted(listed, key=lambda image: image["CreationDate"])[-1:]


def images_with_id(api: AwsApi, image_id: str) -> list[Item]:
    return api.ec2("describe_images", "Images", "image-id", [image_id], IncludeDeprecated=True)


def _images_named(api: AwsApi, pattern: str, owner: str) -> list[Item]:
    return api.ec2("describe_images", "Images", "name", [pattern], Owners=[owner])

"""Checks everything that a launch names, as far as it is known, before any launch."""

import time
from typing import Any

from clusterwright.spec import Problem
from clusterwright_provider.aws.api import AwsError, Item, aws_api, unless_gone
from clusterwright_provider.aws.network_lookup import not_found
from clusterwright_provider.base.progress import Failure, refuse
from clusterwright_provider.base.unknown import UNKNOWN, is_known

_CANONICAL = {
    "us-gov": "513442679011",
    "cn": "837727238323",
    "": "099720109477",
}  # by the start of the region
_UBUNTU = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{}-server-*"
_LEAST_CPUS, _LEAST_MIB = 2, 1700
_IAM_LAG_SECONDS = 20
_UBUNTU_ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}


def look_up_launch(wanted: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    return _Launch(wanted, before).look_up()


class _Launch:
    def __init__(self, wanted: dict[str, Any], before: dict[str, Any]) -> None:
        self._api, self._wanted, self._before = aws_api(wanted["region"]), wanted, before
        self._problems: list[Problem] = []

    def look_up(self) -> dict[str, Any]:
        self._check_placement()
        self._check_key_pair()
        self._check_own_profile()
        found = {
            "imageId": self._image(),
            "kmsKeyArn": self._kms_key(),
            "borrowedRoleArn": self._borrowed_role(),
        }
        refuse(self._problems)
        return found

    def _refuse(self, key: str, message: str, value: object) -> None:
        self._problems.append(Problem(f"{self._wanted['field']}.{key}", message, value))

    def _missing(self, key: str, value: str) -> str:
        self._problems.append(not_found(self._api, f"{self._wanted['field']}.{key}", value))
        return ""

    def _check_placement(self) -> None:
        """Given no subnet, or one that does not fit, AWS would choose the default VPC or fail late."""
        vpc_id = self._wanted["vpcId"]
        subnets = self._describe(
            "subnet", "describe_subnets", "Subnets", "SubnetId", [*self._wanted["subnetIds"].values()]
        )
        groups = self._describe(
            "group", "describe_security_groups", "SecurityGroups", "GroupId", self._wanted["securityGroupIds"]
        )
        for key, listed in (("subnet", subnets), ("securityGroupIds", groups)):
            for item_id, item in listed.items():
                if item is None:
                    self._missing(key, item_id)
                elif is_known(vpc_id) and item["VpcId"] != vpc_id:
                    self._refuse(
                        key,
                        f"is in {item['VpcId']}, but the machines go in {vpc_id}; give one of that VPC",
                        item_id,
                    )
        for zone, subnet_id in self._wanted["subnetIds"].items():
            if (subnet := subnets.get(subnet_id)) and subnet["AvailabilityZone"] != zone:
                self._refuse(
                    "subnet",
                    f"is in {subnet['AvailabilityZone']}, not {zone}; give one in that zone",
                    subnet_id,
                )

    def _describe(self, noun: str, operation: str, key: str, id_key: str, ids: list[str]) -> dict[str, Item | None]:
        known = [item_id for item_id in ids if is_known(item_id)]
        found = {item[id_key]: item for item in self._api.ec2(operation, key, f"{noun}-id", known)}
        return {item_id: found.get(item_id) for item_id in known}

    def _check_key_pair(self) -> None:
        name = self._wanted["keyName"]
        if name and is_known(name) and not self._api.ec2("describe_key_pairs", "KeyPairs", "key-name", [name]):
            self._missing("keyName", name)

    def _check_own_profile(self) -> None:
        """Its role is added by a second call. If that failed, state holds the profile as if it were whole."""
        name = self._wanted["ownProfile"]
        if not name or not is_known(name) or name == self._before.get("ownProfile"):
            return
        for _ in range(_IAM_LAG_SECONDS):
            if self._api.call("iam", "get_instance_profile", InstanceProfileName=name)["InstanceProfile"]["Roles"]:
                return
            time.sleep(1)
        raise Failure(f"Instance profile {name} has no role. Allow iam:PassRole, then run `pulumi up --refresh`.")

    def _architectures(self) -> list[str]:
        name, api = self._wanted["type"], self._api
        offerings = api.ec2(
            "describe_instance_type_offerings",
            "InstanceTypeOfferings",
            "instance-type",
            [name],
            LocationType="availability-zone",
        )
        offered = sorted({offering["Location"] for offering in offerings})
        if not offered:
            self._refuse("type", f"is not an instance type that {api.region} offers; choose another", name)
            return []
        if lacking := [zone for zone in self._wanted["subnetIds"] if zone not in offered]:
            self._refuse(
                "type",
                f"is offered in {', '.join(offered)}, not in {', '.join(lacking)}; change type or zones",
                name,
            )
        described = api.items("ec2", "describe_instance_types", "InstanceTypes", InstanceTypes=[name])
        cpus, memory = described[0]["VCpuInfo"]["DefaultVCpus"], described[0]["MemoryInfo"]["SizeInMiB"]
        if self._wanted["controlPlane"] and (cpus < _LEAST_CPUS or memory < _LEAST_MIB):
            message = f"is too small: kubeadm asks {_LEAST_CPUS} CPUs and {_LEAST_MIB} MiB of a control plane"
            self._refuse("type", message, name)
        return list(described[0]["ProcessorInfo"]["SupportedArchitectures"])

    def _image(self) -> str:
        architectures, reference = self._architectures(), self._wanted["image"]
        if not architectures or not is_known(reference):
            return str(UNKNOWN)
        # Machines that exist must not be held up by an image that has since been withdrawn.
        unchanged = all(self._before.get(key) == self._wanted[key] for key in ("image", "type", "rootDiskGiB"))
        kept = self._before["imageId"] if unchanged else ""
        if kept and ("id" in reference or self._images("image-id", kept)):
            return str(kept)
        images = self._candidates(reference, architectures)
        if len(images) != 1:
            if images:
                self._refuse("image", f"matches {', '.join(i['ImageId'] for i in images)}; give one as id", reference)
            elif not kept:
                self._missing("image", next(iter(reference.values()), "Ubuntu 24.04"))
            return str(kept)
        self._check_image(images[0], architectures)
        return str(images[0]["ImageId"])

    def _candidates(self, reference: dict[str, str], architectures: list[str]) -> list[Item]:
        if "id" in reference:
            return self._images("image-id", reference["id"])
        if "name" in reference:  # anyone can publish an image under any name, so only the account's own count
            return self._images("name", reference["name"], Owners=["self"])
        owner = next(owner for start, owner in _CANONICAL.items() if self._api.region.startswith(start))
        architecture = next((_UBUNTU_ARCHITECTURES[a] for a in architectures if a in _UBUNTU_ARCHITECTURES), "none")
        listed = self._images("name", _UBUNTU.format(architecture), Owners=[owner])
        return sorted(listed, key=lambda image: image["CreationDate"])[-1:]

    def _images(self, filter_name: str, value: str, **arguments: Any) -> list[Item]:
        deprecated_too = {"IncludeDeprecated": True} if filter_name == "image-id" else {}
        return self._api.ec2("describe_images", "Images", filter_name, [value], **arguments, **deprecated_too)

    def _check_image(self, image: Item, architectures: list[str]) -> None:
        if image["Architecture"] not in architectures:
            message = f"is for {image['Architecture']}, which {self._wanted['type']} cannot run; change one of them"
            self._refuse("image", message, image["ImageId"])
        for mapping in image.get("BlockDeviceMappings", ()):
            size = mapping.get("Ebs", {}).get("VolumeSize", 0)
            if mapping["DeviceName"] == image.get("RootDeviceName") and size > self._wanted["rootDiskGiB"]:
                self._refuse(
                    "rootDisk.sizeGiB",
                    f"is less than the image needs; give at least {size}",
                    self._wanted["rootDiskGiB"],
                )

    def _kms_key(self) -> str:
        """EC2 reports the key's ARN, so an alias would look like a change on every run."""
        key: str = self._wanted["kmsKeyId"]
        if not key or not is_known(key):
            return key
        try:
            return str(self._api.call("kms", "describe_key", KeyId=key)["KeyMetadata"]["Arn"])
        except AwsError as error:
            if error.not_found or error.code in ("InvalidArnException", "ValidationException"):
                return self._missing("rootDisk.kmsKeyId", key)
            raise

    def _borrowed_role(self) -> str:
        name: str = self._wanted["borrowedProfile"]
        if not name or not is_known(name):
            return name
        profiles = unless_gone(lambda: [self._api.call("iam", "get_instance_profile", InstanceProfileName=name)])
        if not profiles:
            return self._missing("instanceProfile.name", name)
        if roles := profiles[0]["InstanceProfile"]["Roles"]:
            return str(roles[0]["Arn"])
        self._refuse("instanceProfile.name", "has no role, so a machine could not fetch its payload; add one", name)
        return ""

"""Checks everything that a group's launch refers to, before any instance is launched, and chooses the image.

A value that a preview does not know yet is skipped, and is checked during `up`.
"""

from clusterwright.aws.contract import LAUNCH_LOOKUP, LaunchLookupInputs, LaunchLookupOutputs
from clusterwright.contract.base import NoWork
from clusterwright.spec import Problem
from clusterwright_provider.aws.api import AwsError, Item, aws_api, not_found, unless_gone
from clusterwright_provider.aws.images import images_with_id, matching_images
from clusterwright_provider.base.progress import NotYet, Progress, Wait, poll_until, refuse
from clusterwright_provider.base.resource import Call, Lookup
from clusterwright_provider.base.unknown import UNKNOWN, is_known

_LEAST_CPUS, _LEAST_MIB = 2, 1700  # what kubeadm requires of a control plane
_IAM_LAG_SECONDS = 20  # how long IAM may take to show a role that was added to a profile


class LaunchLookup(Lookup[LaunchLookupInputs, LaunchLookupOutputs, NoWork]):
    contract = LAUNCH_LOOKUP

    def look_up(
        self, call: Call[NoWork], before: LaunchLookupOutputs | None, wanted: LaunchLookupInputs
    ) -> LaunchLookupOutputs:
        return _Launch(wanted, before, call.progress).look_up()


class _Launch:
    """Collects the problems of one launch, so that the user sees them all at once."""

    def __init__(self, wanted: LaunchLookupInputs, before: LaunchLookupOutputs | None, progress: Progress) -> None:
        self._api, self._wanted, self._before, self._progress = aws_api(wanted["region"]), wanted, before, progress
        self._problems: list[Problem] = []

    def look_up(self) -> LaunchLookupOutputs:
        self._check_placement()
        self._check_key_pair()
        self._check_own_profile()
        found: LaunchLookupOutputs = {
            **self._wanted,
            "imageId": self._image(),
            "kmsKeyArn": self._kms_key(),
            "borrowedRoleArn": self._borrowed_role(),
        }
        refuse(self._problems)
        return found

    def _refuse(self, key: str, message: str, value: object) -> None:
        self._problems.append(Problem(f"{self._wanted['field']}.{key}", message, value))

    def _missing(self, key: str, value: str) -> str:
        """Notes that `value` was not found, and returns an empty text for the caller to use as its result."""
        self._problems.append(not_found(self._api, f"{self._wanted['field']}.{key}", value))
        return ""

    def _check_placement(self) -> None:
        """With no subnet, AWS would use the default VPC. A wrong subnet or group would fail only at the launch."""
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
        """Returns the object for each id that is known yet, or None if there is no such object."""
        known = [item_id for item_id in ids if is_known(item_id)]
        found = {item[id_key]: item for item in self._api.ec2(operation, key, f"{noun}-id", known)}
        return {item_id: found.get(item_id) for item_id in known}

    def _check_key_pair(self) -> None:
        name = self._wanted["keyName"]
        if name and is_known(name) and not self._api.ec2("describe_key_pairs", "KeyPairs", "key-name", [name]):
            self._missing("keyName", name)

    def _check_own_profile(self) -> None:
        """pulumi-aws adds a profile's role in a second call. If that fails, the state still shows the role."""
        name = self._wanted["ownProfile"]
        if not name or not is_known(name) or (self._before and name == self._before.get("ownProfile")):
            return

        def require_role() -> None:
            if not self._api.call("iam", "get_instance_profile", InstanceProfileName=name)["InstanceProfile"]["Roles"]:
                raise NotYet(f"instance profile {name} to have a role")

        remedy = "Allow iam:PassRole, then run `pulumi up --refresh`."
        poll_until(require_role, Wait(self._progress, _IAM_LAG_SECONDS, remedy), longest_pause=1)

    def _architectures(self) -> list[str]:
        """Checks the instance type, and returns its architectures. It has none if the region does not offer it."""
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
            message = f"is too small: kubeadm needs {_LEAST_CPUS} CPUs and {_LEAST_MIB} MiB on a control plane"
            self._refuse("type", message, name)
        return list(described[0]["ProcessorInfo"]["SupportedArchitectures"])

    def _image(self) -> str:
        architectures, reference = self._architectures(), self._wanted["image"]
        if not architectures or not is_known(reference):
            return str(UNKNOWN)
        # Keep the image of the last run. Existing machines must not be held up if it has since been withdrawn.
        kept = self._earlier_image()
        if kept and ("id" in reference or images_with_id(self._api, kept)):
            return kept
        images = matching_images(self._api, reference, architectures)
        if len(images) != 1:
            if images:
                self._refuse("image", f"matches {', '.join(i['ImageId'] for i in images)}; give one as id", reference)
            elif not kept:
                self._missing("image", next(iter(reference.values()), "Ubuntu 24.04"))
            return kept
        self._check_image(images[0], architectures)
        return str(images[0]["ImageId"])

    def _earlier_image(self) -> str:
        """Returns the image that the last run chose, or an empty text if an input that decides it has changed."""
        before = self._before
        return before["imageId"] if before and _image_inputs(before) == _image_inputs(self._wanted) else ""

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
        """Returns the key's ARN. EC2 reports that, so launching with an alias would look like a change on every run."""
        key = self._wanted["kmsKeyId"]
        if not key or not is_known(key):
            return key
        try:
            return str(self._api.call("kms", "describe_key", KeyId=key)["KeyMetadata"]["Arn"])
        except AwsError as error:
            if error.not_found or error.code in ("InvalidArnException", "ValidationException"):
                return self._missing("rootDisk.kmsKeyId", key)
            raise

    def _borrowed_role(self) -> str:
        name = self._wanted["borrowedProfile"]
        if not name or not is_known(name):
            return name
        profiles = unless_gone(lambda: [self._api.call("iam", "get_instance_profile", InstanceProfileName=name)])
        if not profiles:
            return self._missing("instanceProfile.name", name)
        if roles := profiles[0]["InstanceProfile"]["Roles"]:
            return str(roles[0]["Arn"])
        self._refuse("instanceProfile.name", "has no role, so a machine could not fetch its payload; add one", name)
        return ""


def _image_inputs(inputs: LaunchLookupInputs) -> tuple[object, ...]:
    return inputs["image"], inputs["type"], inputs["rootDiskGiB"]

"""The EC2 instances of the control plane or of one pool."""

import base64
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, cast

import pulumi
import pulumi_aws as aws

from clusterwright.aws import marks
from clusterwright.aws import payload as aws_payload
from clusterwright.aws.contract import LAUNCH_LOOKUP, DataDiskInputs, LaunchLookupInputs, LaunchLookupWork
from clusterwright.aws.data_disks import by_device
from clusterwright.aws.foreign_tags import tag_path
from clusterwright.aws.iam import NodeRole
from clusterwright.aws.launch_status import LaunchStatus
from clusterwright.aws.ledger import AwsLedger
from clusterwright.engine.private import is_preview
from clusterwright.engine.resources import PluginResource, later
from clusterwright.engine.state import Recorded
from clusterwright.spec.aws import BASE_IOPS, BASE_THROUGHPUT, AwsMachine, Disk

# Changes to these properties are ignored outside a roll. A newer image, a new release of Clusterwright, a KMS alias
# that points to another key, or a public address that somebody added must not replace or reboot a machine.
_SET_AT_LAUNCH = [
    "ami",
    "userDataBase64",
    "userDataReplaceOnChange",
    "rootBlockDevice.kmsKeyId",
    "rootBlockDevice.iops",
    "rootBlockDevice.throughput",
    "associatePublicIpAddress",
]
# pulumi-aws counts every attached volume among these, and would replace the instance once the EBS driver adds one.
_DATA_DISKS = "ebsBlockDevices"


class Machines(pulumi.ComponentResource):
    """A group of identical EC2 instances, spread over the given zones. Each waits at boot for its `BootPayload`."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        machine: AwsMachine,
        zones: Mapping[str, str],
        vpc_id: pulumi.Input[str],
        subnet_ids: Mapping[str, pulumi.Input[str]],
        security_group_ids: Sequence[pulumi.Input[str]],
        role: NodeRole | None = None,
        target_group_arn: pulumi.Input[str] | None = None,
        field: str = "machine",
        environment: Mapping[str, str] | None = None,
        replacing: Mapping[str, str] | None = None,
        holds: Mapping[str, pulumi.Input[Sequence[pulumi.Resource]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`zones` gives the zone of each machine, by resource name. `field` is what errors call `machine`.

        `environment` is for the script that fetches the payload, which may need a proxy.

        Two arguments are for a roll, and both are by resource name. `replacing` gives the id of each instance to
        replace, and `holds` gives what each new instance must wait for.
        """
        super().__init__("clusterwright:aws:Machines", name, None, opts)
        if missing := sorted(set(zones.values()) - set(subnet_ids)):
            raise pulumi.RunError(
                f"{name}: there is no subnet for {', '.join(missing)}, only for {', '.join(subnet_ids)}."
            )
        if (role is None) == (machine.instance_profile is None):
            raise pulumi.RunError(f"{name}: give either a role or {field}.instanceProfile, to fetch the payload with.")
        if machine.policy_arns and role is None:
            raise pulumi.RunError(f"{name}: a borrowed role is never changed, so remove {field}.policyArns.")
        disks = by_device(machine)
        set_at_launch = [*_SET_AT_LAUNCH, *([_DATA_DISKS] if disks else [])]
        disk_inputs = [
            DataDiskInputs(device=device, kmsKeyId=later(_or_empty(disk.kms_key_id))) for device, disk in disks.items()
        ]
        group_ids = [*security_group_ids, *machine.security_group_ids]
        work = _launches(zones, replacing or {}, ledger.recorded)
        work["boundary"] = later(_or_empty(role.permissions_boundary if role else None))
        lookup = PluginResource(
            LAUNCH_LOOKUP,
            name,
            LaunchLookupInputs(
                region=ledger.region,
                field=field,
                type=machine.type or "",
                image=machine.image.as_input() if machine.image else {},
                controlPlane=target_group_arn is not None,
                ownProfile=later(role.profile_name) if role else "",
                rootDiskGiB=machine.root_disk.size_gib,
                kmsKeyId=later(_or_empty(machine.root_disk.kms_key_id)),
                keyName=later(_or_empty(machine.key_name)),
                borrowedProfile=machine.instance_profile.name if machine.instance_profile else "",
                vpcId=later(vpc_id),
                subnetIds={zone: later(subnet_ids[zone]) for zone in sorted(set(zones.values()))},
                securityGroupIds=[later(group_id) for group_id in group_ids],
                dataDisks=cast(Any, disk_inputs or None),  # The SDK does not send None.
            ),
            pulumi.ResourceOptions(parent=self, depends_on=[ledger.identity]),
            work=work,
        )
        self.role_arn: pulumi.Output[str] = role.role_arn if role else lookup.output(lambda out: out["borrowedRoleArn"])
        self.role_name = role.role_name if role else self.role_arn.apply(lambda arn: arn.rpartition("/")[2])
        profile = role.profile_name if role else lookup.output(lambda out: out["borrowedProfile"])
        kms_key = None if machine.root_disk.kms_key_id is None else lookup.output(lambda out: out["kmsKeyArn"])
        user_data = ledger.cluster_id.apply(
            lambda cluster_id: aws_payload.user_data(
                ledger.region, marks.payload_prefix(cluster_id), machine.ssh_keys, environment
            )
        )
        self.instances: dict[str, aws.ec2.Instance] = {}
        self.attachments: dict[str, aws.lb.TargetGroupAttachment] = {}
        status, guard = LaunchStatus(self, machine.type or ""), ledger.guard_before(marks.INSTANCE.layer)
        for machine_name, zone in zones.items():
            replaced = (replacing or {}).get(machine_name)
            recorded = ledger.recorded.get_raw(marks.INSTANCE_TYPE, machine_name)
            # A roll creates the new instance first. The anchor refuses any other replacement of a control plane.
            is_anchored = not replaced and ledger.anchor.protects(recorded)
            # This comment line changes the user data, which is how a roll makes pulumi-aws replace the instance.
            text = pulumi.Output.concat(user_data, f"# It replaces {replaced}.\n" if replaced else "")
            self.instances[machine_name] = instance = ledger.own(
                aws.ec2.Instance,
                machine_name,
                self,
                ami=lookup.output(lambda out: out["imageId"]),
                instance_type=machine.type,
                subnet_id=subnet_ids[zone],
                vpc_security_group_ids=group_ids,
                associate_public_ip_address=False,
                iam_instance_profile=profile,
                key_name=machine.key_name,
                # The default of one hop keeps pods from getting the machine's credentials, which can read its payload.
                metadata_options={
                    "http_endpoint": "enabled",
                    "http_tokens": "required",
                    "http_put_response_hop_limit": machine.metadata_hop_limit,
                    # An account can turn this on by default. EC2 then refuses our tags, whose keys hold a slash.
                    "instance_metadata_tags": "disabled",
                },
                root_block_device=_volume(machine.root_disk, kms_key, ledger.marks(machine_name)),
                ebs_block_devices=[
                    {"device_name": device, **_volume(disk, disk.kms_key_id, ledger.marks(machine_name))}
                    for device, disk in disks.items()
                ]
                or None,
                user_data_base64=text.apply(lambda known: base64.b64encode(known.encode()).decode()),
                user_data_replace_on_change=True if replaced else None,
                for_controllers=True,
                opts=pulumi.ResourceOptions(
                    ignore_changes=[tag_path(marks.PAYLOAD_TAG), *([] if replaced else set_at_launch)],
                    depends_on=(holds or {}).get(machine_name),
                    delete_before_replace=is_anchored or None,
                    hide_diffs=["userDataBase64"],
                ),
            )
            if (replaced or not recorded) and not is_preview():
                status.follow(instance, zone, [guard.urn, profile, (holds or {}).get(machine_name)])
            if target_group_arn is not None:
                ledger.anchor.add_control_plane(machine_name, instance)
                # AWS has only one attachment for each instance. If a replacement for the same instance were created
                # first, deleting the old one would remove both, so the old one is deleted first. But an attachment of
                # an earlier instance must stay until the new instance has joined the cluster through it.
                attachment = ledger.recorded.get_raw(marks.TARGET_TYPE, machine_name) or {}
                keeps_instance = is_anchored and attachment.get("targetId") == (recorded or {}).get("id")
                self.attachments[machine_name] = ledger.own(
                    aws.lb.TargetGroupAttachment,
                    machine_name,
                    self,
                    target_group_arn=target_group_arn,
                    target_id=instance.id,
                    opts=pulumi.ResourceOptions(delete_before_replace=keeps_instance or None),
                )
        self.register_outputs({})


def _volume(disk: Disk, kms_key: pulumi.Input[str] | None, tags: pulumi.Output[dict[str, str]]) -> dict[str, Any]:
    return {
        "volume_type": "gp3",
        "volume_size": disk.size_gib,
        "iops": None if disk.iops == BASE_IOPS else disk.iops,
        "throughput": None if disk.throughput == BASE_THROUGHPUT else disk.throughput,
        "encrypted": True,
        "kms_key_id": kms_key,
        "delete_on_termination": True,
        "tags": tags,
    }


def _launches(zones: Mapping[str, str], replacing: Collection[str], recorded: Recorded) -> LaunchLookupWork:
    """Tells the look-up what this run launches, and which images the group's instances have."""
    images = {name: out.get("ami", "") for name in zones if (out := recorded.get_raw(marks.INSTANCE_TYPE, name))}
    kept = Counter(image for name, image in images.items() if name not in replacing)
    return LaunchLookupWork(
        launchZones=sorted({zone for name, zone in zones.items() if name in replacing or name not in images}),
        keptImages=[image for image, _ in kept.most_common()],
        replacedImages=sorted({image for name, image in images.items() if name in replacing}),
    )


def _or_empty(value: pulumi.Input[str] | None) -> pulumi.Input[str]:
    return "" if value is None else value

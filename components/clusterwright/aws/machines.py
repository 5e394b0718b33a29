"""EC2 instances, and the boot payloads that they fetch."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from clusterwright.aws import marks
from clusterwright.aws import payload as aws_payload
from clusterwright.aws.foreign_tags import tag_path
from clusterwright.aws.iam import NodeRole
from clusterwright.aws.ledger import AwsLedger
from clusterwright.contract.base import type_token
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource
from clusterwright.spec.aws import AwsMachine

# A newer image, a new release of ours, a moved key alias or an added address must not replace or reboot a machine.
_SET_AT_LAUNCH = [
    "ami",
    "userDataBase64",
    "userDataReplaceOnChange",
    "rootBlockDevice.kmsKeyId",
    "associatePublicIpAddress",
]


class Machines(pulumi.ComponentResource):
    """Like machines, each in the subnet of its zone. Each waits at boot for its `BootPayload`."""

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
        replacing: Mapping[str, str] | None = None,
        holds: Mapping[str, pulumi.Input[Sequence[pulumi.Resource]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`zones` gives each machine's resource name and zone. `field` is how errors refer to `machine`.

        By resource name, `replacing` gives the id of an instance to replace, and `holds` what that one waits for.
        """
        super().__init__("clusterwright:aws:Machines", name, None, opts)
        if missing := sorted(set(zones.values()) - set(subnet_ids)):
            raise pulumi.RunError(
                f"{name}: there is no subnet for {', '.join(missing)}, only for {', '.join(subnet_ids)}."
            )
        if (role is None) == (machine.instance_profile is None):
            raise pulumi.RunError(f"{name}: give either a role or {field}.instanceProfile, to fetch the payload with.")
        lookup = PluginResource(
            "AwsLaunchLookup",
            name,
            {
                "region": ledger.region,
                "field": field,
                "type": machine.type or "",
                "image": machine.image.as_input() if machine.image else {},
                "controlPlane": target_group_arn is not None,
                "ownProfile": role.profile_name if role else "",
                "rootDiskGiB": machine.root_disk.size_gib,
                "kmsKeyId": _or_empty(machine.root_disk.kms_key_id),
                "keyName": _or_empty(machine.key_name),
                "borrowedProfile": machine.instance_profile.name if machine.instance_profile else "",
                "vpcId": vpc_id,
                "subnetIds": {zone: subnet_ids[zone] for zone in sorted(set(zones.values()))},
                "securityGroupIds": [*security_group_ids, *machine.security_group_ids],
            },
            pulumi.ResourceOptions(parent=self, depends_on=[ledger.identity]),
            outputs=["imageId", "kmsKeyArn", "borrowedRoleArn"],
        )
        self.role_arn: pulumi.Output[str] = role.role_arn if role else lookup.output("borrowedRoleArn")
        user_data = ledger.cluster_id.apply(
            lambda cluster_id: aws_payload.user_data(ledger.region, marks.payload_prefix(cluster_id), machine.ssh_keys)
        )
        self.instances: dict[str, aws.ec2.Instance] = {}
        self.attachments: dict[str, aws.lb.TargetGroupAttachment] = {}
        for machine_name, zone in zones.items():
            replaced = (replacing or {}).get(machine_name)
            # A roll makes the new instance first. Any other replacement of a control plane is the anchor's to refuse.
            recorded = ledger.recorded.get(marks.INSTANCE_TYPE, machine_name)
            is_anchored = not replaced and ledger.anchor.holds(recorded)
            text = pulumi.Output.concat(user_data, f"# It replaces {replaced}.\n" if replaced else "")
            self.instances[machine_name] = instance = ledger.own(
                aws.ec2.Instance,
                machine_name,
                self,
                ami=lookup.output("imageId"),
                instance_type=machine.type,
                subnet_id=subnet_ids[zone],
                vpc_security_group_ids=[*security_group_ids, *machine.security_group_ids],
                associate_public_ip_address=False,
                iam_instance_profile=role.profile_name if role else lookup.output("borrowedProfile"),
                key_name=machine.key_name,
                # One hop keeps pods off the machine's credentials, which can read its payload.
                metadata_options={
                    "http_endpoint": "enabled",
                    "http_tokens": "required",
                    "http_put_response_hop_limit": 1,
                },
                root_block_device={
                    "volume_type": "gp3",
                    "volume_size": machine.root_disk.size_gib,
                    "encrypted": True,
                    "kms_key_id": None if machine.root_disk.kms_key_id is None else lookup.output("kmsKeyArn"),
                    "delete_on_termination": True,
                    "tags": ledger.marks(machine_name),
                },
                user_data_base64=text.apply(lambda known: base64.b64encode(known.encode()).decode()),
                user_data_replace_on_change=True if replaced else None,
                for_controllers=True,
                opts=pulumi.ResourceOptions(
                    ignore_changes=[tag_path(marks.PAYLOAD_TAG), *([] if replaced else _SET_AT_LAUNCH)],
                    depends_on=(holds or {}).get(machine_name),
                    delete_before_replace=is_anchored or None,
                ),
            )
            if target_group_arn is not None:
                ledger.anchor.add("controlPlanes", machine_name, instance)
                # A second attachment of the same instance is the first, whose delete would then remove both. But one
                # that still leads to an earlier instance must stay until the new one has joined through it.
                target = ledger.recorded.get(marks.TARGET_TYPE, machine_name) or {}
                is_settled = is_anchored and target.get("targetId") == (recorded or {}).get("id")
                self.attachments[machine_name] = ledger.own(
                    aws.lb.TargetGroupAttachment,
                    machine_name,
                    self,
                    target_group_arn=target_group_arn,
                    target_id=instance.id,
                    opts=pulumi.ResourceOptions(delete_before_replace=is_settled or None),
                )
        self.register_outputs({})


class BootPayload(pulumi.ComponentResource):
    """One machine's cloud-config, in a secret that only that machine can read, and that it deletes once it has.

    It is named after the instance, so it is written only once state has recorded that. A duplicate never boots.
    """

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        machines: Machines,
        cloud_config: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`name` is one of `machines.instances`. A payload is written once; later changes do not reach it."""
        super().__init__("clusterwright:aws:BootPayload", name, None, opts)
        instance = machines.instances[name]
        own, secret, version = (
            ledger.recorded.get(token, name) or {}
            for token in (type_token("AwsBootPayload"), marks.SECRET_TYPE, marks.SECRET_VERSION_TYPE)
        )

        def work(instance_id: str) -> pulumi.Output[Any]:
            has_secret = secret.get("name", "").endswith(f"/{instance_id}")
            if own.get("instanceId") == instance_id or (has_secret and version.get("secretId") == secret["arn"]):
                return pulumi.Output.secret({"text": ""})
            needed = {
                "text": pulumi.Output.from_input(cloud_config).apply(aws_payload.pack),
                "emptySecret": secret["arn"] if has_secret else "",
                "roleArn": machines.role_arn,
                "instanceArn": instance.arn,
                "tags": ledger.marks(name).apply(lambda tags: tags | {marks.SLOT_TAG: marks.SECRET.slot(name)}),
            }
            return pulumi.Output.secret(needed)

        inputs = {
            "scope": ledger.scope,
            "instanceId": instance.id,
            "inState": instance.id.apply(lambda instance_id: own.get("instanceId") == instance_id),
            "work": detached(instance.id.apply(work)),
        }
        order = pulumi.ResourceOptions(parent=self, depends_on=[ledger.guard_before(marks.SECRET.layer)])
        self.resource = PluginResource("AwsBootPayload", name, inputs, order)
        ledger.enter(marks.SECRET.layer, self.resource)
        self.register_outputs({})


def _or_empty(value: pulumi.Input[str] | None) -> pulumi.Input[str]:
    return "" if value is None else value

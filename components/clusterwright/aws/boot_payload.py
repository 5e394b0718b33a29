"""The secret from which an EC2 instance fetches its cloud-config."""

from collections.abc import Callable

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.contract import BOOT_PAYLOAD, BootPayloadInputs, BootPayloadWork
from clusterwright.aws.ledger import AwsLedger
from clusterwright.aws.machines import Machines
from clusterwright.aws.payload import pack
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource, later


class BootPayload(pulumi.ComponentResource):
    """One machine's cloud-config, in a secret that only that machine can read. The machine deletes it after reading.

    The secret is named after the instance's id, so it is written only once the state has recorded the instance. A
    duplicate instance, left by a create whose reply was lost, therefore gets no payload and never becomes a node.
    """

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        machines: Machines,
        cloud_config: pulumi.Input[str] | Callable[[], pulumi.Input[str]],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`name` is a key of `machines.instances`. A payload is written once, and later changes do not reach it.

        If `cloud_config` is a function, it is called only for a machine that has yet to be given its payload.
        """
        super().__init__("clusterwright:aws:BootPayload", name, None, opts)
        instance = machines.instances[name]
        recorded = ledger.recorded.get(BOOT_PAYLOAD, name)
        # Release 0.1.0 stored the payload as these two pulumi-aws resources.
        old_secret = ledger.recorded.get_raw(marks.SECRET_TYPE, name) or {}
        old_version = ledger.recorded.get_raw(marks.SECRET_VERSION_TYPE, name) or {}

        # A killed run may have begun a secret for the recorded instance, which nothing deletes once that is replaced.
        earlier = {} if recorded or old_secret else ledger.recorded.get_raw(marks.INSTANCE_TYPE, name) or {}

        def is_recorded(instance_id: str) -> bool:
            return recorded is not None and recorded["instanceId"] == instance_id

        def work_for(instance_id: str) -> pulumi.Output[BootPayloadWork]:
            has_old_secret = old_secret.get("name", "").endswith(f"/{instance_id}")
            if is_recorded(instance_id) or (has_old_secret and old_version.get("secretId") == old_secret["arn"]):
                return pulumi.Output.secret(BootPayloadWork(text=""))
            text = cloud_config() if callable(cloud_config) else cloud_config
            to_write = BootPayloadWork(
                text=later(pulumi.Output.from_input(text).apply(pack)),
                emptySecret=old_secret["arn"] if has_old_secret else "",
                replacedInstance="" if earlier.get("id") == instance_id else earlier.get("id", ""),
                roleArn=later(machines.role_arn),
                instanceArn=later(instance.arn),
                tags=later(ledger.marks(name).apply(lambda tags: tags | {marks.SLOT_TAG: marks.SECRET.slot(name)})),
            )
            return pulumi.Output.secret(to_write)

        work: pulumi.Output[BootPayloadWork] = instance.id.apply(work_for)
        self.resource = PluginResource(
            BOOT_PAYLOAD,
            name,
            BootPayloadInputs(scope=later(ledger.scope), instanceId=later(instance.id)),
            pulumi.ResourceOptions(parent=self, depends_on=[ledger.guard_before(marks.SECRET.layer)]),
            work=later(detached(work)),
            never_replace=instance.id.apply(is_recorded),
        )
        ledger.enter(marks.SECRET.layer, self.resource)
        self.register_outputs({})

"""Machines, and the image and SSH key that they are made from."""

from collections.abc import Mapping, Sequence

import pulumi

from clusterwright.contract.base import type_token
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource
from clusterwright.powervs import marks
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.spec.powervs import BorrowedImage, BucketImage, PowerVsMachine


class Image(pulumi.ComponentResource):
    """An image, imported from a bucket. The keys of a private bucket are used once, and never enter state."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        workspace_id: pulumi.Input[str],
        image: BucketImage,
        access_key: pulumi.Input[str] = "",
        secret_key: pulumi.Input[str] = "",
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:Image", name, None, opts)
        keys = {"accessKey": pulumi.Output.secret(access_key), "secretKey": pulumi.Output.secret(secret_key)}
        inputs = {"bucket": image.bucket, "region": image.region, "object": image.object, **keys}
        self.source = image.source
        imported = ledger.own(marks.IMAGE, name, self, ledger.inside(workspace_id), inputs)
        self.image_id: pulumi.Output[str] = imported.output("key")
        self.register_outputs({})


class SshKey(pulumi.ComponentResource):
    """A public key that only its workspace can see."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        workspace_id: pulumi.Input[str],
        public_key: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:SshKey", name, None, opts)
        key = ledger.own(marks.SSH_KEY, name, self, ledger.inside(workspace_id), {"publicKey": public_key})
        self.key_name: pulumi.Output[str] = key.output("name")
        self.register_outputs({})


class Machines(pulumi.ComponentResource):
    """Like machines on one network. Each is ready once it runs and has an address."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        machine: PowerVsMachine,
        user_data: Mapping[str, pulumi.Input[str]],
        workspace_id: pulumi.Input[str],
        network_id: pulumi.Input[str],
        image: Image | None = None,
        ssh_key: SshKey | None = None,
        settings: str = "",
        field: str = "machine",
        replacing: Mapping[str, str] | None = None,
        holds: Mapping[str, pulumi.Input[Sequence[pulumi.Resource]]] | None = None,
        control_planes: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`user_data` gives each machine's resource name and cloud-config, which is used once and never stored.

        `settings` is a digest of what that was made from: a machine from a lost create is adopted only if it
        had the same. `field` is how errors refer to `machine`. By resource name, `replacing` gives the id of a
        machine to replace, and `holds` what that one waits for. Of `control_planes`, --replace takes only one at
        a time, and never the last.
        """
        super().__init__("clusterwright:powervs:Machines", name, None, opts)
        borrowed = machine.image.as_input() if isinstance(machine.image, BorrowedImage) else {}
        if bool(borrowed) == (image is not None):
            raise pulumi.RunError(f"{name}: give either an imported image, or {field}.image as an id or a name.")
        wanted = {
            "field": field,
            "zone": ledger.zone,
            "workspaceId": ledger.site.output("workspaceId"),
            "type": machine.type,
            "image": borrowed,
            "keyName": "" if machine.key_name is None else machine.key_name,
        }
        found = ledger.look_up("PowerVsLaunchLookup", name, self, wanted, ["imageId"])
        inputs = {
            # What the image is, and not its id: importing it again must not replace machines.
            "image": image.source if image else found.output("imageId"),
            "imageId": image.image_id if image else found.output("imageId"),
            "keyName": ssh_key.key_name if ssh_key else wanted["keyName"],
            "networkId": network_id,
            "borrowedNetwork": detached(ledger.site.output("networkId")),
            "settings": settings,
            "type": machine.type,
            "processors": machine.processors,
            "processorType": machine.processor_type,
            "memoryGiB": machine.memory_gib,
            "storageTier": machine.storage_tier,
        }
        staying = {name: "" if name in (replacing or {}) else _recorded_id(ledger, name) for name in user_data}
        self.instances: dict[str, PluginResource] = {
            machine_name: ledger.own(
                marks.MACHINE,
                machine_name,
                self,
                ledger.inside(workspace_id),
                inputs | {"userData": pulumi.Output.secret(text), "replacing": (replacing or {}).get(machine_name, "")},
                ["address"],
                after=(holds or {}).get(machine_name),
                peers={name: key for name, key in staying.items() if name != machine_name} if control_planes else None,
            )
            for machine_name, text in user_data.items()
        }
        self.register_outputs({})


def _recorded_id(ledger: PowerVsLedger, name: str) -> str:
    """Empty for a machine that state lacks, or that IBM failed to build."""
    recorded = ledger.recorded.get(type_token(marks.MACHINE.resource), name)
    return "" if not recorded or recorded.get("failed") else str(recorded["key"])

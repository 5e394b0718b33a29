"""Someone's own program, which takes a network and a machine from Clusterwright, and no cluster."""

import pulumi

from clusterwright.contract.control_plane import FIRST_BOOT
from clusterwright.engine.resources import PluginResource
from clusterwright.powervs import DhcpNetwork, Image, Machines, PowerVsLedger
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import BucketImage, PowerVsMachine

config = pulumi.Config()
# Like the id of a workspace from another provider, this is unknown until that resource exists.
theirs = PluginResource(FIRST_BOOT, "theirs", {"booted": False}, pulumi.ResourceOptions())
workspace_id = theirs.id.apply(lambda _: config.require("workspace"))

borrowed = Reference(id=workspace_id)
with PowerVsLedger("lab", zone="wdc06", resource_group="default", vpc_region="", workspace=borrowed) as ledger:
    network = DhcpNetwork("lab", ledger, workspace_id=workspace_id, cidr="172.20.0.0/24")
    source = BucketImage(bucket="power-oss-bucket", region="us-south", object=config.require("image"))
    image = Image("lab", ledger, workspace_id=workspace_id, image=source)
    machines = Machines(
        "lab",
        ledger,
        machine=PowerVsMachine(memory_gib=8),
        user_data={"lab-build": "#cloud-config\n"},
        workspace_id=workspace_id,
        network_id=network.network_id,
        image=image,
    )
pulumi.export("machine", machines.instances["lab-build"].id)
pulumi.export("image", image.image_id)

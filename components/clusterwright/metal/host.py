"""One physical host, which is claimed in Ironic and then either given an image or kept as a spare."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import pulumi

from clusterwright.engine.resources import PluginResource, later
from clusterwright.metal import marks
from clusterwright.metal.contract import (
    HOST,
    HostDeployment,
    HostImage,
    HostInputs,
    HostOutputs,
    HostWork,
    RecordedHost,
    Role,
)
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.layout import network_data
from clusterwright.metal.ledger import MetalLedger
from clusterwright.metal.network_data import NetworkData
from clusterwright.spec import metal


@dataclass(frozen=True)
class Deployment:
    """What goes on a host's disk. A change of `image`, `network_data`, `settings` or `pool` rebuilds the host."""

    image: metal.DiskImage
    user_data: pulumi.Input[str]  # used only when the image is written, and never stored in the state
    network_data: NetworkData | None = None  # by default, DHCP on the boot MAC or on the host's bond
    settings: str = ""  # a digest of what `user_data` was made from
    pool: str = ""
    role: Role = ""  # the founder runs `kubeadm init`, so a cluster only ever has one
    may_change_disk: bool = False  # a rebuild may write another disk than before, if `root_device` identifies one
    restores: bool = False  # the cluster starts again from a snapshot, so a control plane needs no other to join


class Host(pulumi.ComponentResource):
    """A host counts as created once Ironic has booted its image. It is rebuilt in place, and never replaced."""

    def __init__(
        self,
        name: str,
        ledger: MetalLedger,
        *,
        host: metal.Host,
        password: pulumi.Input[str] = "",
        deployment: Deployment | None = None,
        cleaning: metal.Cleaning = "metadata",
        ramdisk_network: metal.RamdiskNetwork = "host",
        host_name: str | None = None,
        after: pulumi.Input[Sequence[pulumi.Resource]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`password` is the password of `host.bmc`. Without a `deployment`, the host is a spare.

        Nothing is done to the host until the resources in `after` are ready.
        """
        super().__init__("clusterwright:metal:Host", name, None, opts)
        bmc, host_name, (layer,) = host.bmc, host_name or name, marks.LAYERS
        recorded = ledger.recorded.get(HOST, name)
        inputs = HostInputs(
            ironic=ledger.ironic,
            clusterId=later(ledger.cluster_id),
            clusterName=ledger.cluster_name,
            host=host_name,
            bootMac=host.boot_mac,
            bootMode=host.boot_mode,
            bmc=bmc.address if bmc else "",
            username=(bmc and bmc.username) or "",
            password=later(pulumi.Output.secret(password)),
            verifyTls=bmc.verify_tls if bmc else True,
            inspect=host.inspect,
            wipeIfRunning=host.wipe_if_running,
            cleaning=cleaning,
            ramdiskNetwork=ramdisk_network,
            timeoutSeconds=ledger.teardown.timeout,
            deployment=_deployment_input(host, deployment) if deployment else {},
        )
        if deployment and host.bond:
            inputs["bondMacs"] = sorted(host.bond.macs)
        work = HostWork(
            userData=later(pulumi.Output.secret(deployment.user_data if deployment else "")),
            recorded=_recorded_host(recorded) if recorded else {},
            mayChangeDisk=bool(deployment and deployment.may_change_disk),
            restores=bool(deployment and deployment.restores),
            afterDestroy=not ledger.was_complete,
        )
        order = pulumi.ResourceOptions(parent=self, depends_on=[ledger.guard_before(layer)])
        for dependencies in (after, opts.depends_on if opts else None):
            order = order.merge(pulumi.ResourceOptions(depends_on=dependencies))
        self.resource = PluginResource(HOST, name, inputs, order, work=work)
        self.node_id: pulumi.Output[str] = self.resource.output(lambda out: out["nodeId"])
        key = pulumi.Output.from_input(host.boot_mac)
        ledger.enter(layer, self.resource, marks.slot(host_name), key, recorded=recorded is not None)
        self.register_outputs({})


def _recorded_host(outputs: HostOutputs) -> RecordedHost:
    return RecordedHost(
        bootMac=outputs["bootMac"],
        onDisk=outputs["onDisk"],
        history=DiskHistory.of_state(outputs).record(),
        isImported="deployment" not in outputs,
    )


def _deployment_input(host: metal.Host, deployment: Deployment) -> HostDeployment:
    image = deployment.image
    if image.disk_format is None:
        raise pulumi.RunError(f"The suffix of {image.url} does not tell its format; give the image's `format`.")
    return HostDeployment(
        image=HostImage(url=image.url, checksum=image.checksum, format=image.disk_format),
        rootDevice=host.root_device.model_dump(by_alias=True, exclude_none=True),
        networkData=json.dumps(deployment.network_data or network_data(metal.Network(), host), sort_keys=True),
        settings=deployment.settings,
        pool=deployment.pool,
        role=deployment.role,
    )

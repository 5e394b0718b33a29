"""The plugin's `MetalHost`, called in this process as the engine would call it."""

import json
import os
from contextlib import contextmanager
from unittest import mock

from clusterwright.layout.names import new_cluster_id
from clusterwright.metal.layout import network_data
from clusterwright.spec import parse_spec
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.metal import api, survey
from clusterwright_provider.metal.resource import MetalHost
from clusterwright_sandbox.metal import rack
from tests.support.sandboxes import sandbox_for
from tests.support.site import Site
from tests.support.specs import host_edit, metal_spec

WORK = {"userData": "#cloud-config\n", "recorded": {}, "mayChangeDisk": False, "restores": False, "afterDestroy": False}


@contextmanager
def logged_in_site(request):
    with sandbox_for(request, "metal") as sandbox, mock.patch.dict(os.environ, sandbox.environment, clear=True):
        yield Site(sandbox.environment)


def host_inputs(
    url, number, cluster_id="0123456789ab", *, image="node.raw", network=None, address=None, bond=None, **changes
):
    bonding = host_edit(number, bond=bond) if bond else {}
    metal = parse_spec(metal_spec([number], metal={"network": network or {}, **bonding})).metal
    host = metal.hosts[rack.name_of(number)]
    data = network_data(metal.network, host.model_copy(update={"address": address or host.address}))
    deployment = {
        "image": rack.image_of(url, image) | {"format": image.rpartition(".")[2]},
        "rootDevice": {"serialNumber": rack.serial_of(number, 0)},
        "networkData": json.dumps(data, sort_keys=True),
        "settings": "",
        "pool": "general",
        "role": "",
    }
    return {
        "ironic": url,
        "clusterId": cluster_id,
        "clusterName": "dev",
        "host": rack.name_of(number),
        "bootMac": rack.mac_of(number),
        "bootMode": "uefi",
        "bmc": rack.bmc_of(url, number),
        "username": rack.BMC_USER,
        "password": rack.BMC_PASSWORD,
        "cleaning": "metadata",
        "ramdiskNetwork": "host",
        "timeoutSeconds": 900,
        "deployment": deployment,
        **({"bondMacs": sorted(host.bond.macs)} if bond else {}),
    } | changes


class Plugin:
    """Each method is a run of its own, in a plugin that remembers nothing."""

    def __init__(self, url):
        self.url, self.cluster_id, self.statuses = url, new_cluster_id(), []
        self.progress = Progress(self.statuses.append, lambda _: None, lambda _: None)
        self.call = Call("urn:pulumi:dev::fleet::clusterwright-provider:index:MetalHost::host", self.progress, 0, WORK)

    def inputs(self, number, **changes):
        return host_inputs(self.url, number, self.cluster_id, **changes)

    def restarted(self):
        api._client_for.cache_clear()
        survey._latest.clear()
        return MetalHost(Run())

    def preview(self, inputs, state=None):
        recorded = (
            {"bootMac": state["bootMac"], "onDisk": state["onDisk"], "history": state["history"]} if state else {}
        )
        call = Call(self.call.urn, self.progress, 0, WORK | {"recorded": recorded})
        return self.restarted().check(call, state, inputs)

    def up(self, inputs, state=None):
        return self.restarted().apply(self.call, state, self.preview(inputs, state))

    def delete(self, state):
        self.restarted().delete(self.call, state)

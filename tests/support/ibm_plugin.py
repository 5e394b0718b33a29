"""The plugin's PowerVS resources, called in this process as the engine would call them."""

import os
from contextlib import contextmanager
from unittest import mock

from clusterwright.layout.names import new_cluster_id
from clusterwright_provider.base.operation import Operation, performing
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.clouds.backends import backend_of, open_cloud
from clusterwright_provider.ownership.objects import receipt_for
from clusterwright_provider.powervs import api
from clusterwright_provider.resources.guard import Guard
from tests.support.ibm_account import REGION, RSA_KEY, STOCK_IMAGE, ZONE

TIME_SCALE = 0.0001  # these tests are about what is decided, and not about waiting
WORK = {
    "Image": {"accessKey": "", "secretKey": ""},
    "Machine": {"userData": "#cloud-config\n", "imageId": STOCK_IMAGE, "keyName": ""},
}


def drop_api():
    """Forgets the login, and with it everything that the run has learnt."""
    api._shared_api.cache_clear()


@contextmanager
def logged_in(environment):
    with mock.patch.dict(os.environ, environment):
        drop_api()
        yield
    drop_api()


class Plugin:
    """One cluster's objects. `states` has each object's outputs by its type, as Pulumi's state would."""

    def __init__(self, account, borrowed=""):
        self.account, self.cluster_id, self.states, self.warnings = account, new_cluster_id(), {}, []
        self.scope = {"cloud": "powervs", "region": ZONE, "vpcRegion": REGION, "workspace": borrowed}
        self.scope |= {"account": account.id, "clusterId": self.cluster_id}
        self.shown = []  # each status and note
        self.progress = Progress(self.shown.append, self.shown.append, self.warnings.append)
        self.restart()

    def restart(self):
        """The engine starts a new plugin for each command, which remembers nothing."""
        drop_api()
        self.resources = {resource.contract.name: resource for resource in backend_of("powervs").resources(Run())}

    def cloud(self):
        return open_cloud(self.scope)

    def call(self, kind, name="cluster"):
        urn = f"urn:pulumi:dev::fleet::clusterwright-provider:index:PowerVs{kind}::{name}"
        return self.resources[f"PowerVs{kind}"], Call(urn, self.progress, work=WORK.get(kind, {}))

    def inputs(self, kind):
        made = {name: state["key"] for name, state in self.states.items()}
        group = {"resourceGroupId": self.account.group()}
        inside = f"{ZONE}/{self.scope['workspace'] or made.get('Workspace')}"
        size = {"type": "s1022", "processors": 0.25, "processorType": "shared", "memoryGiB": 4, "storageTier": "tier3"}
        boot = {"image": STOCK_IMAGE, "settings": ""}
        source = {"bucket": "power-oss-bucket", "region": "us-south", "object": "node.ova.gz"}
        vpc = group | {"vpcId": made.get("Vpc")}
        ends = {"subnetIds": [made.get("Subnet")], "securityGroupId": made.get("SecurityGroup")}
        place, inputs = {
            "Workspace": (ZONE, group),
            "Vpc": (REGION, group),
            "Subnet": (REGION, vpc | {"zone": f"{REGION}-1", "cidr": "10.240.0.0/24"}),
            "SecurityGroup": (REGION, vpc | {"rules": []}),
            "SshKey": (inside, {"publicKey": RSA_KEY}),
            "PlacementGroup": (inside, {"policy": "anti-affinity"}),
            "DhcpServer": (inside, {"cidr": "172.20.0.0/24", "dnsServer": "9.9.9.9", "snat": True}),
            "Image": (inside, source),
            "TransitGateway": ("global", group | {"location": REGION, "global": False}),
            "Connection": (
                made.get("TransitGateway"),
                {"networkType": "vpc", "networkCrn": self.states.get("Vpc", {}).get("crn")},
            ),
            "Balancer": (REGION, group | ends | {"public": True, "port": 6443}),
            "Machine": (inside, size | boot | {"networkId": self.states.get("DhcpServer", {}).get("networkKey")}),
        }[kind]
        return inputs | {"clusterId": self.cluster_id, "label": kind.lower()[:4], "place": place}

    def create(self, *kinds, **changes):
        for kind in kinds:
            resource, call = self.call(kind)
            self.states[kind] = resource.apply(call, None, resource.check(call, None, self.inputs(kind) | changes))
        return self.states[kinds[-1]]

    def guard(self, position, recorded=(), slots=None):
        """Returns a guard, a call and its inputs. `recorded` has the keys that the state is to have."""
        values = {"scope": self.scope, "position": position, "members": {}, "tags": {}}
        call = Call(f"guard-{position}", self.progress, work={"recorded": list(recorded), "slots": slots or {}})
        return Guard(Run()), call, values | {"timeoutSeconds": 60, "volumes": "keep"}

    def leave_receipts(self):
        cloud = self.cloud()
        with performing(Operation(self.progress)):
            cloud.receipts.add({receipt_for(item.key) for item in cloud.marked()}, {})

    def read(self, kind):
        resource, call = self.call(kind)
        return resource.read(call, self.states[kind])

    def delete(self, *kinds):
        for kind in kinds:
            resource, call = self.call(kind)
            resource.delete(call, self.states[kind])


EVERY_KIND = (
    *("Workspace", "Vpc", "Subnet", "SecurityGroup", "SshKey", "PlacementGroup", "DhcpServer"),
    *("Image", "TransitGateway", "Connection", "Balancer", "Machine"),
)

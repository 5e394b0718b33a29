"""Someone's own program, which creates IBM objects with another provider, and lends them to a cluster.

That provider stands in for `pulumi-ibm`. Like it, it deletes a workspace with whatever is still inside.
"""

import os
import time

import pulumi
import requests
from pulumi import dynamic

from clusterwright.cluster import Cluster


class Ibm(dynamic.ResourceProvider):
    def ask(self, method, path, crn="", body=None):
        with requests.Session() as http:
            http.trust_env = False
            base = os.environ["IBMCLOUD_IAM_API_ENDPOINT"].removesuffix("/iam")
            form = {"grant_type": "urn:ibm:params:oauth:grant-type:apikey", "apikey": os.environ["IBMCLOUD_API_KEY"]}
            token = http.post(f"{base}/iam/identity/token", data=form, timeout=120).json()["access_token"]
            headers = {"Authorization": f"Bearer {token}", "CRN": crn}
            reply = http.request(method, f"{base}{path}?version=2026-01-01", json=body, headers=headers, timeout=120)
        if reply.status_code == 404 and method == "GET":
            return {"state": "removed"}
        reply.raise_for_status()
        return reply.json() if reply.content else {}

    def await_state(self, path, crn, states):
        for _ in range(3000):
            shown = self.ask("GET", path, crn)
            if shown.get("state", shown.get("status", "active")) in states:
                return
            time.sleep(0.1)
        raise TimeoutError(path)

    def create(self, props):
        if crn := props["inside"]:
            for _ in range(3000):
                details = self.ask("GET", f"/power/wdc/v1/workspaces/{crn.split(':')[7]}")["details"]
                if details["powerEdgeRouter"]["state"] == "active":
                    break
                time.sleep(0.1)
        made = self.ask("POST", props["path"], crn, props["body"])
        key = made.get("guid") or made.get("networkID") or made["id"]
        self.await_state(f"{props['path']}/{key}", crn, ("active", "available"))
        return dynamic.CreateResult(key, {**props, "key": key, "crn": made["crn"]})

    def diff(self, _id, olds, news):
        return dynamic.DiffResult(changes=olds["note"] != news["note"])

    def update(self, _id, olds, news):
        return dynamic.UpdateResult({**olds, "note": news["note"]})

    def delete(self, key, props):
        self.ask("DELETE", f"{props['path']}/{key}", props["inside"])
        self.await_state(f"{props['path']}/{key}", props["inside"], ("removed",))


class IbmObject(dynamic.Resource):
    """An edit of the config key `note` updates it, and a preview of that does not know its `key`."""

    def __init__(self, name, path, body, inside=""):
        inputs = {"path": path, "body": {"name": name, **body}, "inside": inside, "note": config.get("note", "")}
        super().__init__(Ibm(), name, {**inputs, "key": None, "crn": None})


config = pulumi.Config()
plan = {"target": "wdc06", "resource_plan_id": "f165dd34-3a40-423b-9d95-e90a23f724dd"}
workspace = IbmObject("mine", "/resource/v2/resource_instances", plan | {"resource_group": config.require("group")})
powervs = {"zone": "wdc06", "resourceGroup": "default", "workspace": {"id": workspace.key}}
if config.get_bool("everything"):
    networks = workspace.key.apply("/power/wdc/pcloud/v1/cloud-instances/{}/networks".format)
    settings = {"type": "vlan", "cidr": "172.30.0.0/24", "dnsServers": ["161.26.0.10"]}
    network = IbmObject("machines", networks, settings, inside=workspace.crn)
    vpc = IbmObject("shared", "/vpc/us-east/v1/vpcs", {})
    in_vpc = {"vpc": {"id": vpc.key}, "zone": {"name": "us-east-1"}, "ipv4_cidr_block": "10.241.0.0/24"}
    subnet = IbmObject("balancers", "/vpc/us-east/v1/subnets", in_vpc)
    gateway = IbmObject("fleet", "/gateway/v1/transit_gateways", {"location": "us-east"})
    powervs |= {
        "accountId": workspace.crn.apply(lambda crn: crn.split(":")[6].removeprefix("a/")),
        "workspace": {"id": workspace.crn},
        "network": {"id": network.key},
        "vpc": {"id": vpc.key, "subnetIds": [subnet.key]},
        "transitGateway": {"id": gateway.key},
    }

cluster = Cluster(
    "team",
    {
        "name": "team",
        "kubernetes": {"version": "1.34.3", "waitForReady": False},
        "api": {"internal": True},
        "powervs": powervs,
        "machineDefaults": {"image": {"name": "CentOS-Stream-10"}, "keyName": "ops"},
        "controlPlane": {"count": 1},
    },
)
pulumi.export("workspace", workspace.key)
pulumi.export("network", cluster.network)

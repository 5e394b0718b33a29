"""The IBM simulator's account: what it holds, and the things that others put in it."""

import base64
import json
from ipaddress import ip_address, ip_network
from string import digits

import requests

from tests.support.account import Observed
from tests.support.project import wait_until

ZONE, REGION = "wdc06", "us-east"
STOCK_IMAGE = "6a1c4e58-0000-4000-8000-000000000010"
RSA_KEY = "ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAAAAQC7 ops@example.com"
ED25519_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA== ops@example.com"
FIT_FOR_A_CLUSTER = {"dnsServers": ["161.26.0.10"], "arpBroadcast": "enable"}


class IbmError(Exception):
    pass


class IbmAccount(Observed):
    """Its calls are plain HTTP, so that they share nothing with the client under test."""

    def __init__(self, environment):
        super().__init__(environment)
        self._http = requests.Session()
        self._http.trust_env = False
        self.id = json.loads(base64.urlsafe_b64decode(self.token().split(".")[1] + "=="))["account"]["bss"]

    def token(self):
        form = {"grant_type": "urn:ibm:params:oauth:grant-type:apikey", "apikey": self.environment["IBMCLOUD_API_KEY"]}
        return self._send("POST", "/iam/identity/token", data=form)["access_token"]

    def _send(self, method, path, **more):
        def unless_throttled():
            reply = self._http.request(method, self.urls[0] + path, timeout=120, **more)
            return reply.status_code != 429 and [reply]

        (reply,) = wait_until(unless_throttled)
        if not reply.ok:
            raise IbmError(f"{reply.status_code} {reply.text}")
        return reply.json() if reply.content else None

    def ask(self, method, path, body=None, **headers):
        headers["Authorization"] = f"Bearer {self.token()}"
        return self._send(method, path, json=body, headers=headers, params={"version": "2026-01-01"})

    def power(self, method, workspace, path, body=None):
        path = path.replace("~", f"/pcloud/v1/cloud-instances/{workspace}")
        return self.ask(method, f"/power/wdc{path}", body, CRN=self.crn(workspace))

    def in_vpc(self, method, path, body=None):
        return self.ask(method, f"/vpc/{REGION}/v1{path}", body)

    def crn(self, workspace):
        return f"crn:v1:bluemix:public:power-iaas:{ZONE}:a/{self.id}:{workspace}::"

    def called(self, operation):
        return [call for call in self.calls() if call["operation"] == operation]

    def gone(self, *keys):
        wait_until(lambda: not set(keys) & {key for ids in self.inventory().values() for key in ids})

    def group(self, name=""):
        """Without a name, returns the account's default group."""
        groups = self.ask("GET", "/resource/v2/resource_groups")["resources"]
        return next(group["id"] for group in groups if (group["name"] == name if name else group.get("default")))

    def new_group(self, name):
        return self.ask("POST", "/resource/v2/resource_groups", {"name": name})["id"]

    def workspace(self, name="shared", ready=True, zone=ZONE, group=""):
        plan = "f165dd34-3a40-423b-9d95-e90a23f724dd"
        wanted = {"name": name, "target": zone, "resource_group": self.group(group), "resource_plan_id": plan}
        key = self.ask("POST", "/resource/v2/resource_instances", wanted)["guid"]
        wait_until(lambda: self.ask("GET", f"/resource/v2/resource_instances/{key}")["state"] == "active")
        details = f"/power/{zone.rstrip(digits)}/v1/workspaces/{key}"
        wait_until(lambda: not ready or self.ask("GET", details)["details"]["powerEdgeRouter"]["state"] == "active")
        return key

    def network(self, workspace, name="machines", cidr="172.30.0.0/24", settings=FIT_FOR_A_CLUSTER):
        wanted = {"type": "vlan", "name": name, "cidr": cidr, **settings}
        return self.power("POST", workspace, "~/networks", wanted)["networkID"]

    def reserve(self, workspace, network, address):
        self.power("POST", workspace, f"/v1/networks/{network}/network-interfaces", {"ipAddress": address})

    def dhcp(self, workspace, name="dev", cidr="172.31.0.0/24"):
        key = self.power("POST", workspace, "~/services/dhcp", {"name": name, "cidr": cidr})["id"]
        wait_until(lambda: self.power("GET", workspace, f"~/services/dhcp/{key}")["status"] != "BUILD")
        return self.power("GET", workspace, f"~/services/dhcp/{key}")

    def machine(self, workspace, network, name="payroll", **more):
        wanted = {"serverName": name, "imageID": STOCK_IMAGE, "memory": 4, "processors": 0.25, "procType": "shared"}
        wanted |= {"networks": [{"networkID": network}], **more}
        return self.power("POST", workspace, "~/pvm-instances", wanted)[0]["pvmInstanceID"]

    def delete_machine(self, workspace, key):
        self.power("DELETE", workspace, f"~/pvm-instances/{key}")
        self.gone(key)

    def placement_group(self, workspace, name="theirs"):
        return self.power("POST", workspace, "~/placement-groups", {"name": name, "policy": "anti-affinity"})["id"]

    def placed(self, workspace, group):
        """Returns the host of each member of a placement group, by the machine's id."""
        members = self.power("GET", workspace, f"~/placement-groups/{group}")["members"]
        return {key: self.power("GET", workspace, f"~/pvm-instances/{key}")["hostID"] for key in members}

    def set_hosts(self, **settings):
        """Takes their `count`, and the `delay` in seconds that they add to each build."""
        self.ask("PUT", "/power/wdc/sandbox/hosts", settings)

    def image(self, workspace, name="node-1-34-7"):
        wanted = {"imageName": name, "bucketName": "power-oss-bucket", "region": "us-south", "bucketAccess": "public"}
        job = self.power("POST", workspace, "~/cos-images", wanted | {"imageFilename": "node.ova.gz"})["id"]
        self.gone(job)

        def listed():
            return [image for image in self.power("GET", workspace, "~/images")["images"] if image["name"] == name]

        return wait_until(listed)[-1]["imageID"]

    def vpc(self, name="shared", block=0, subnet_name=""):
        """Makes a VPC with one subnet, and returns the value of `powervs.vpc` that borrows them."""
        key = self.in_vpc("POST", "/vpcs", {"name": name})["id"]
        wait_until(lambda: self.in_vpc("GET", f"/vpcs/{key}")["status"] == "available")
        wanted = {"vpc": {"id": key}, "name": subnet_name or name, "zone": {"name": f"{REGION}-1"}}
        subnet = self.in_vpc("POST", "/subnets", wanted | {"ipv4_cidr_block": f"10.241.{block}.0/24"})["id"]
        wait_until(lambda: self.in_vpc("GET", f"/subnets/{subnet}")["status"] == "available")
        return {"id": key, "subnetIds": [subnet]}

    def balancer(self, name, subnet):
        key = self.in_vpc("POST", "/load_balancers", {"name": name, "is_public": True, "subnets": [{"id": subnet}]})[
            "id"
        ]
        wait_until(lambda: self.in_vpc("GET", f"/load_balancers/{key}")["provisioning_status"] == "active")
        return key

    def admits(self, balancer, port, source="198.51.100.7"):
        """Whether the balancer's security groups let this address connect to this TCP port."""
        groups = self.in_vpc("GET", f"/load_balancers/{balancer}")["security_groups"]
        return any(
            rule["direction"] == "inbound"
            and rule["protocol"] in ("tcp", "icmp_tcp_udp", "any")
            and rule.get("port_min", 1) <= port <= rule.get("port_max", 65535)
            and "cidr_block" in rule["remote"]
            and ip_address(source) in ip_network(rule["remote"]["cidr_block"])
            for group in groups
            for rule in self.in_vpc("GET", f"/security_groups/{group['id']}")["rules"]
        )

    def gateway(self, name="fleet", location=REGION):
        key = self.ask("POST", "/gateway/v1/transit_gateways", {"name": name, "location": location})["id"]
        wait_until(lambda: self.ask("GET", f"/gateway/v1/transit_gateways/{key}")["status"] == "available")
        return key

    def connect(self, gateway, workspace="", vpc="", name=""):
        crn = self.in_vpc("GET", f"/vpcs/{vpc}")["crn"] if vpc else self.crn(workspace)
        wanted = {
            "network_type": "vpc" if vpc else "power_virtual_server",
            "network_id": crn,
            "name": name or f"to-{crn[-6:-2]}",
        }
        path = f"/gateway/v1/transit_gateways/{gateway}/connections"
        key = self.ask("POST", path, wanted)["id"]
        wait_until(lambda: self.ask("GET", f"{path}/{key}")["status"] == "attached")
        return key

    def members(self):
        """The address of each member of each balancer."""
        return sorted(member.partition("@")[2] for member in self.inventory().get("member", ()))

    def user_data(self):
        """Returns the user data of each machine that was given any, by machine name."""
        creates = [call["parameters"] for call in self.called("CreateMachine") if call["status"] < 300]
        return {c["serverName"]: base64.b64decode(c["userData"]).decode() for c in creates if "userData" in c}

    def look_alikes(self):
        """Makes foreign objects with a cluster's name, and with the names that another cluster of that name has."""
        for name in ("dev", "cw-0123456789ab-dev-0000000aa"):
            workspace = self.workspace(name)
            self.machine(workspace, self.dhcp(workspace, name)["network"]["id"], name.replace("dev", "control-plane-0"))
            self.placement_group(workspace, name.replace("dev", "control-plane"))
            self.connect(self.gateway(name), workspace)
            service = "kube-dev-0a1b" if name == "dev" else "kube-clusterwright-0123456789ab-0a1b"
            self.balancer(service, self.vpc(name)["subnetIds"][0])

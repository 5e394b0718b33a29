"""Someone's own Pulumi program: their VPC, Clusterwright's single parts inside it, and a cluster on those.

Copy it over the `__main__.py` of a project that `clusterwright init` wrote.
"""

import pulumi
import pulumi_aws as aws

from clusterwright.aws import AwsLedger, Gateways, Subnets
from clusterwright.cluster import Cluster
from clusterwright.layout.addresses import subnet_ranges
from clusterwright.spec.aws import OwnedNetwork

REGION, ZONES, CIDR = "us-west-2", ["us-west-2a", "us-west-2b"], "10.60.0.0/16"

mine = pulumi.ResourceOptions(provider=aws.Provider("mine", region=REGION))
vpc = aws.ec2.Vpc("mine", cidr_block=CIDR, enable_dns_hostnames=True, opts=mine)
gateway = aws.ec2.InternetGateway("mine", vpc_id=vpc.id, opts=mine)

with AwsLedger("parts", region=REGION) as ledger:
    ranges = subnet_ranges(OwnedNetwork.model_validate({"cidr": CIDR}), ZONES)
    subnets = Subnets("parts", ledger, vpc_id=vpc.id, internet_gateway_id=gateway.id, ranges=ranges)
    Gateways("parts", ledger, subnets=subnets, nat=dict.fromkeys(ZONES, ZONES[0]))

cluster = Cluster(
    "team",
    {
        "name": "team",
        "kubernetes": {"version": "1.36.8", "waitForReady": pulumi.Config().get_bool("waitForReady", True)},
        "aws": {
            "region": REGION,
            "zones": ZONES,
            "network": {
                "vpcId": vpc.id,
                "privateSubnetIds": list(subnets.private_subnet_ids.values()),
                "publicSubnetIds": list(subnets.public_subnet_ids.values()),
            },
        },
        "controlPlane": {"count": 1, "machine": {"type": "t3.large"}},
    },
)
pulumi.export("vpcId", vpc.id)
pulumi.export("machines", cluster.machines)
pulumi.export("kubeconfig", cluster.kubeconfig)

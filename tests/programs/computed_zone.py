"""Someone's own program, which hands a cluster a zone and a policy that the first preview cannot know."""

import pulumi
import pulumi_aws as aws

from clusterwright.cluster import Cluster

config = pulumi.Config()
opts = pulumi.ResourceOptions(provider=aws.Provider("other", region="us-west-2"))
other = aws.ec2.Vpc("other", cidr_block="10.60.0.0/16", opts=opts)
zone, policy = other.id.apply(lambda _: config.require("zone")), other.id.apply(lambda _: config.require("policy"))
cluster = Cluster(
    "mine",
    {
        "name": "mine",
        "kubernetes": {"version": "1.34.3", "waitForReady": False},
        "backup": False,
        "api": {"dns": {"name": "api.example.com", "zoneId": zone}},
        "aws": {"region": "us-west-2", "zones": ["us-west-2a"]},
        "controlPlane": {"count": 1, "machine": {"type": "t3.large", "policyArns": [policy]}},
    },
)
pulumi.export("machines", cluster.machines)

"""Someone's own program, with parts whose names in the cloud follow a setting."""

import pulumi

from clusterwright.aws import ApiBalancer, AwsLedger, NodeRole, SecurityGroups
from clusterwright.layout.firewall import Role

config = pulumi.Config()
vpc = config.require("vpc")
with AwsLedger("parts", region="us-west-2", cluster_name=config.require("name")) as ledger:
    NodeRole("parts", ledger)
    groups = SecurityGroups("parts", ledger, vpc_id=vpc, vpc_cidr="10.50.0.0/16", rules=[])
    ApiBalancer(
        "parts",
        ledger,
        vpc_id=vpc,
        subnet_ids=[config.require("subnet")],
        security_group_id=groups.ids[Role.API],
        internal=config.get_bool("internal", False),
    )

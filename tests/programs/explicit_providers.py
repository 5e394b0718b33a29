"""Someone's own program, with one network for each way of choosing a provider."""

import pulumi
import pulumi_aws as aws

from clusterwright.aws import AwsLedger, Vpc
from clusterwright.cluster import Cluster

REGION = "us-west-2"
config = pulumi.Config()
mistake = config.get("mistake")
role: pulumi.Input[str] = config.require("role")
if mistake == "unknown":
    role = aws.iam.Role("new", name="new", assume_role_policy="{}").arn
mine = aws.Provider(
    "mine",
    region="eu-west-1" if mistake == "region" else REGION,
    assume_roles=[{"role_arn": role, "external_id": config.require_secret("externalId")}],
    default_tags=aws.ProviderDefaultTagsArgs(tags={"team": "mine"}),
    access_key="STATIC" if mistake == "keys" else None,
    secret_key="static-secret" if mistake == "keys" else None,
)
team = pulumi.ComponentResource("own:index:Team", "team", None, pulumi.ResourceOptions(providers=[mine]))
spec = {
    "name": "inherited",
    "kubernetes": {"version": "1.34.3"},
    "api": {"internal": True},
    "aws": {"region": REGION, "zones": [f"{REGION}a"], "network": {"cidr": "10.1.0.0/16", "nat": "none"}},
}
Cluster("inherited", spec, opts=pulumi.ResourceOptions(parent=team))

with AwsLedger("given", region=REGION, provider=mine) as ledger:
    Vpc("given", ledger, cidr="10.2.0.0/16", opts=pulumi.ResourceOptions(provider=mine))

with AwsLedger("stack-keys", region=REGION) as ledger:
    opts = pulumi.ResourceOptions(provider=mine if mistake == "part" else None)
    Vpc("stack-keys", ledger, cidr="10.3.0.0/16", opts=opts)
    if mistake == "nested":
        with AwsLedger("inner", region=REGION, provider=mine):
            Vpc("misplaced", ledger, cidr="10.4.0.0/16")

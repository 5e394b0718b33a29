"""Keeps a network load balancer's subnets in step with the cluster's zones.

AWS can remove a subnet from a balancer in place. pulumi-aws replaces the balancer instead, which would change the API's
address (hashicorp/terraform-provider-aws 41418).
"""

from clusterwright.aws.contract import BALANCER_SUBNETS, BalancerSubnetsValues
from clusterwright.contract.base import NoWork
from clusterwright_provider.aws.api import aws_api, unless_gone
from clusterwright_provider.base.resource import Call, Resource


class BalancerSubnets(Resource[BalancerSubnetsValues, BalancerSubnetsValues, NoWork]):
    contract = BALANCER_SUBNETS

    def apply(
        self, call: Call[NoWork], olds: BalancerSubnetsValues | None, news: BalancerSubnetsValues
    ) -> BalancerSubnetsValues:
        if _current_subnets(news) != news["subnetIds"]:
            aws_api(news["region"]).call(
                "elbv2", "set_subnets", LoadBalancerArn=news["balancerArn"], Subnets=news["subnetIds"]
            )
        return news

    def read(self, call: Call[NoWork], state: BalancerSubnetsValues) -> BalancerSubnetsValues:
        return {**state, "subnetIds": _current_subnets(state)}


def _current_subnets(values: BalancerSubnetsValues) -> list[str]:
    api, arns = aws_api(values["region"]), [values["balancerArn"]]
    found = unless_gone(lambda: api.items("elbv2", "describe_load_balancers", "LoadBalancers", LoadBalancerArns=arns))
    return sorted(zone["SubnetId"] for balancer in found for zone in balancer["AvailabilityZones"])

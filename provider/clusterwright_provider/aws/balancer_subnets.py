"""Keeps a network load balancer in the cluster's zones.

AWS can take a subnet from one, but pulumi-aws replaces the balancer instead, and with it the API's address
(hashicorp/terraform-provider-aws 41418).
"""

from clusterwright_provider.base.resource import Call, Resource, Values


class BalancerSubnets(Resource):
    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        from clusterwright_provider.aws.api import aws_api

        if _subnets(news) != news["subnetIds"]:
            aws_api(news["region"]).call(
                "elbv2", "set_subnets", LoadBalancerArn=news["balancerArn"], Subnets=news["subnetIds"]
            )
        return news

    def read(self, call: Call, state: Values) -> Values:
        return state | {"subnetIds": _subnets(state)}


def _subnets(values: Values) -> list[str]:
    from clusterwright_provider.aws.api import aws_api, unless_gone

    api, arns = aws_api(values["region"]), [values["balancerArn"]]
    found = unless_gone(lambda: api.items("elbv2", "describe_load_balancers", "LoadBalancers", LoadBalancerArns=arns))
    return sorted(zone["SubnetId"] for balancer in found for zone in balancer["AvailabilityZones"])

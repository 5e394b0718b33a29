"""The network load balancer in front of the API servers."""

from collections.abc import Sequence

import pulumi
import pulumi_aws as aws

from clusterwright.aws.ledger import AwsLedger
from clusterwright.aws.marks import BALANCER
from clusterwright.engine.resources import PluginResource, if_made
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.layout.names import BALANCER_NAME_LIMIT


class ApiBalancer(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        vpc_id: pulumi.Input[str],
        subnet_ids: Sequence[pulumi.Input[str]],
        security_group_id: pulumi.Input[str],
        internal: bool = False,
        port: int = API_SERVER_PORT,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:aws:ApiBalancer", name, None, opts)
        cloud_name = ledger.cloud_name(name, BALANCER_NAME_LIMIT)
        targets = ledger.own(
            aws.lb.TargetGroup,
            name,
            self,
            name=cloud_name,
            vpc_id=vpc_id,
            port=API_SERVER_PORT,
            protocol="TCP",
            target_type="instance",
            # With it on, a control plane that is routed to itself times out, and kubeadm fails.
            preserve_client_ip="false",
            deregistration_delay=30,
            health_check={
                "protocol": "HTTPS",
                "path": "/readyz",
                "interval": 10,
                "healthy_threshold": 2,
                "unhealthy_threshold": 2,
            },
        )
        balancer = ledger.own(
            aws.lb.LoadBalancer,
            name,
            self,
            name=cloud_name,
            load_balancer_type="network",
            internal=internal,
            subnets=list(subnet_ids),
            security_groups=[security_group_id],
            # Not every zone has a control plane.
            enable_cross_zone_load_balancing=True,
            # pulumi-aws would replace it to drop a zone, so our plugin moves it.
            opts=pulumi.ResourceOptions(ignore_changes=["subnets"]),
        )
        zones = PluginResource(
            "AwsBalancerSubnets",
            name,
            {
                "region": ledger.region,
                "balancerArn": balancer.arn,
                "subnetIds": pulumi.Output.all(*subnet_ids).apply(sorted),
            },
            pulumi.ResourceOptions(parent=self),
        )
        ledger.enter(BALANCER.closing_layer, zones)
        listener = ledger.own(
            aws.lb.Listener,
            name,
            self,
            load_balancer_arn=balancer.arn,
            port=port,
            protocol="TCP",
            default_actions=[{"type": "forward", "target_group_arn": targets.arn}],
            # pulumi-aws fails to delete a listener that has gone, so one lost reply would block each later destroy.
            opts=pulumi.ResourceOptions(deleted_with=balancer),
        )

        def once_it_serves(value: pulumi.Output[str]) -> pulumi.Output[str]:
            """Machines launch meanwhile, but none may boot or roll before. A URN is known even to a preview."""
            return pulumi.Output.all(value, listener.urn, zones.urn).apply(lambda known: known[0])

        self.host: pulumi.Output[str] = once_it_serves(if_made(balancer, balancer.dns_name))
        self.target_group_arn: pulumi.Output[str] = once_it_serves(targets.arn)
        self.register_outputs({})

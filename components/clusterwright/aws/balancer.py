"""The network load balancer in front of the API servers."""

from collections.abc import Sequence

import pulumi
import pulumi_aws as aws

from clusterwright.aws.contract import BALANCER_SUBNETS, BalancerSubnetsValues
from clusterwright.aws.ledger import AwsLedger, output_of
from clusterwright.aws.marks import BALANCER, TARGET_GROUP_TYPE
from clusterwright.engine.resources import PluginResource, later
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
        loses_target: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`loses_target` says that this run takes a control plane out of the balancer."""
        super().__init__("clusterwright:aws:ApiBalancer", name, None, opts)
        cloud_name = ledger.cloud_name(name, BALANCER_NAME_LIMIT)
        recorded = ledger.recorded.get_raw(TARGET_GROUP_TYPE, name)
        # Without this, kubelets stay connected to an API server that has left etcd. A target group that lacks it gets
        # it only when it is needed, so that an upgrade of Clusterwright alone changes nothing in the cloud.
        ends_connections = recorded is None or loses_target or recorded.get("connectionTermination")
        target_group = ledger.own(
            aws.lb.TargetGroup,
            name,
            self,
            name=cloud_name,
            vpc_id=vpc_id,
            port=API_SERVER_PORT,
            protocol="TCP",
            target_type="instance",
            # With this on, a control plane's request times out if it is routed back to itself, and kubeadm fails.
            preserve_client_ip="false",
            deregistration_delay=30,
            connection_termination=ends_connections or None,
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
            # The balancer has an address in every zone, but not every zone has a control plane.
            enable_cross_zone_load_balancing=True,
            # pulumi-aws would replace the balancer to drop a zone, so the next resource sets the subnets instead.
            opts=pulumi.ResourceOptions(ignore_changes=["subnets"]),
        )
        sorted_ids: pulumi.Output[list[str]] = pulumi.Output.all(*subnet_ids).apply(sorted)
        subnets = PluginResource(
            BALANCER_SUBNETS,
            name,
            BalancerSubnetsValues(
                region=ledger.region,
                balancerArn=later(balancer.arn),
                subnetIds=later(sorted_ids),
            ),
            pulumi.ResourceOptions(parent=self),
        )
        ledger.enter(BALANCER.closing_layer, subnets)
        listener = ledger.own(
            aws.lb.Listener,
            name,
            self,
            load_balancer_arn=balancer.arn,
            port=port,
            protocol="TCP",
            default_actions=[{"type": "forward", "target_group_arn": target_group.arn}],
            # pulumi-aws fails to delete a listener that is already gone, so one lost reply would block every later
            # destroy. Deleting the balancer deletes the listener too.
            opts=pulumi.ResourceOptions(deleted_with=balancer),
        )

        def once_it_serves(value: pulumi.Output[str]) -> pulumi.Output[str]:
            """Holds back a value until the balancer is complete, because no machine may boot or roll before then.

            Instances can still launch in the meantime. We wait on URNs because, unlike ids, a preview knows them.
            """
            return pulumi.Output.all(value, listener.urn, subnets.urn).apply(lambda known: known[0])

        self.host: pulumi.Output[str] = once_it_serves(output_of(balancer, "dnsName"))
        self.hosted_zone_id: pulumi.Output[str] = output_of(balancer, "zoneId")  # what an alias to `host` needs
        self.target_group_arn: pulumi.Output[str] = once_it_serves(target_group.arn)
        self.register_outputs({})

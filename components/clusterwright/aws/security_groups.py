"""Security groups by role, with the rules that the layout lists."""

from collections.abc import Iterable
from typing import Any

import pulumi
import pulumi_aws as aws

from clusterwright.aws.ledger import AwsLedger
from clusterwright.layout.firewall import VPC, Role, Rule
from clusterwright.layout.names import GROUP_NAME_LIMIT


class SecurityGroups(pulumi.ComponentResource):
    """One group for each role. Each rule is a resource of its own, so that rules which others add are left alone."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        vpc_id: pulumi.Input[str],
        vpc_cidr: pulumi.Input[str],
        rules: Iterable[Rule],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:aws:SecurityGroups", name, None, opts)
        self._ledger, self._prefix = ledger, name
        self.ids: dict[Role, pulumi.Output[str]] = {
            role: ledger.own(
                aws.ec2.SecurityGroup,
                f"{name}-{role}",
                self,
                name=ledger.cloud_name(f"{name}-{role}", GROUP_NAME_LIMIT),
                description=f"Kubernetes {role}",
                vpc_id=vpc_id,
                # The cloud controller refuses a machine on which two groups have the cluster's tag.
                for_controllers=role is Role.CONTROLLERS,
            ).id
            for role in Role
        }
        for rule in rules:
            self.allow(rule, vpc_cidr if rule.peer == VPC else None)
        self.register_outputs({})

    def allow(self, rule: Rule, cidr: pulumi.Input[str] | None = None) -> None:
        """Adds one rule. If its range is not known yet, give that as `cidr`, which is used in place of `rule.peer`."""
        arguments: dict[str, Any] = {"security_group_id": self.ids[rule.role], "ip_protocol": rule.protocol}
        if rule.ports:
            arguments["from_port"], arguments["to_port"] = rule.ports
        if cidr is None and isinstance(rule.peer, Role):
            arguments["referenced_security_group_id"] = self.ids[rule.peer]
        else:
            arguments["cidr_ipv4"] = rule.peer if cidr is None else cidr
        cls = aws.vpc.SecurityGroupEgressRule if rule.egress else aws.vpc.SecurityGroupIngressRule
        self._ledger.own(cls, f"{self._prefix}-{rule.role}-{rule.name}", self, **arguments)

"""The machines' IAM policies. They allow writes only to objects that carry this cluster's controller tag."""

import json
from collections.abc import Sequence
from typing import Any

from clusterwright.aws.marks import cluster_tag

Statement = dict[str, Any]


def _allow(service: str, actions: str, condition: Statement | None = None) -> Statement:
    statement = {
        "Effect": "Allow",
        "Action": [f"{service}:{action}" for action in actions.split()],
        "Resource": "*",
    }
    return statement | ({"Condition": condition} if condition else {})


def _document(statements: Sequence[Statement]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


TRUST_EC2 = _document([{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}])

# We list Session Manager's actions here, because AWS's managed policy also allows reading every SSM parameter.
_EVERY_MACHINE = (
    _allow("ssm", "UpdateInstanceInformation"),
    _allow("ssmmessages", "CreateControlChannel CreateDataChannel OpenControlChannel OpenDataChannel"),
    _allow("ecr", "GetAuthorizationToken BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer"),
)


def _cloud_controller(cluster_id: str) -> list[Statement]:
    on_create = {"StringEquals": {f"aws:RequestTag/{cluster_tag(cluster_id)}": "owned"}}
    on_ours = {"StringEquals": {f"aws:ResourceTag/{cluster_tag(cluster_id)}": "owned"}}
    elb = "elasticloadbalancing"
    return [
        _allow(
            "ec2",
            "DescribeAvailabilityZones DescribeInstances DescribeInstanceTopology DescribeNetworkInterfaces "
            "DescribeRegions DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs",
        ),
        # The controller makes none of these calls. AWS makes them in its name when it creates a balancer.
        _allow("ec2", "DescribeAccountAttributes DescribeAddresses DescribeInternetGateways"),
        _allow(
            elb,
            "DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies DescribeLoadBalancers "
            "DescribeTags DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth",
        ),
        _allow("ec2", "CreateSecurityGroup", on_create),
        # IAM also checks this call against the VPC, and that check cannot see the request's tags.
        _allow("ec2", "CreateSecurityGroup") | {"Resource": "arn:*:ec2:*:*:vpc/*"},
        _allow("ec2", "CreateTags", {"StringEquals": {"ec2:CreateAction": "CreateSecurityGroup"}}),
        _allow("ec2", "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress DeleteSecurityGroup", on_ours),
        _allow(elb, "CreateLoadBalancer CreateTargetGroup", on_create),
        _allow(elb, "AddTags", {"Null": {f"{elb}:CreateAction": "false"}}),
        _allow(
            elb,
            "AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck "
            "CreateListener CreateLoadBalancerListeners CreateLoadBalancerPolicy DeleteListener DeleteLoadBalancer "
            "DeleteLoadBalancerListeners DeleteTargetGroup DeregisterInstancesFromLoadBalancer DeregisterTargets "
            "DetachLoadBalancerFromSubnets ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup "
            "ModifyTargetGroupAttributes RegisterInstancesWithLoadBalancer RegisterTargets SetSecurityGroups "
            "SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener",
            on_ours,
        ),
        _allow("iam", "CreateServiceLinkedRole", {"StringEquals": {"iam:AWSServiceName": f"{elb}.amazonaws.com"}}),
    ]


def machine_policy(cluster_id: str, *, control_plane: bool) -> str:
    return _document([*_EVERY_MACHINE, *(_cloud_controller(cluster_id) if control_plane else ())])

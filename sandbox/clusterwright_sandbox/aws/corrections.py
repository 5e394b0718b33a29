"""Patches moto's models where they differ from AWS in ways that the front cannot correct from outside."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from moto.core.responses import ActionResult
from moto.ec2 import utils
from moto.ec2.models.amis import AmiBackend
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.ec2.models.iam_instance_profile import IamInstanceProfileAssociationBackend
from moto.ec2.models.instances import Instance, InstanceBackend
from moto.ec2.models.security_groups import SecurityGroupRule
from moto.ec2.models.subnets import SubnetBackend
from moto.ec2.responses.elastic_block_store import ElasticBlockStore
from moto.ec2.responses.instances import InstanceResponse
from moto.elb.models import ELBBackend, FakeHealthCheck
from moto.elbv2.exceptions import InvalidTargetError, TargetGroupNotFoundError
from moto.elbv2.models import AvailabilityZone, ELBv2Backend, FakeTargetGroup

from clusterwright_sandbox.aws import metadata_tags


def patch_moto() -> None:
    utils.filter_dict_attribute_mapping["client-token"] = "client_token"
    _allow_rules_without_ports()
    _omit_empty_associations()
    _allow_one_zone_for_network_balancers()
    _deregister_missing_targets()
    _delete_missing_target_groups()
    _hide_disabled_images()
    metadata_tags.add_account_default()
    _after(Instance, "prep_nics", _groups_of_primary_interface)
    _after(IamInstanceProfileAssociationBackend, "replace_iam_instance_profile_association", _show_new_profile)
    _after(SubnetBackend, "delete_subnet", _drop_associations)
    _after(ELBv2Backend, "create_load_balancer", _unreachable_name)
    _after(ELBv2Backend, "create_load_balancer", _arn_of_its_own_type)
    _after(ELBBackend, "create_load_balancer", _complete_classic_balancer)
    _describe_no_topology()
    _describe_no_volume_status()
    _allow_repeated_instance_ids()


def _after(cls: type, method: str, effect: Callable[[Any, Any], None]) -> None:
    original = getattr(cls, method)

    def patched(backend: Any, *arguments: Any, **keywords: Any) -> Any:
        result = original(backend, *arguments, **keywords)
        effect(backend, result)
        return result

    setattr(cls, method, patched)


def _allow_rules_without_ports() -> None:
    """Accepts rules for protocols that have no ports, such as IP-in-IP. Unpatched, moto crashes on them."""
    original: Any = SecurityGroupRule.__init__

    def patched(rule: Any, ec2: Any, protocol: str, group: str, low: Any, high: Any, *rest: Any, **more: Any) -> None:
        if str(protocol).isdecimal() and str(protocol) not in ("1", "6", "17", "58"):
            low = high = -1
        original(rule, ec2, protocol, group, low, high, *rest, **more)

    SecurityGroupRule.__init__ = patched  # type: ignore[method-assign,assignment]


def _omit_empty_associations() -> None:
    """Omits an interface's empty association, because clients read any association as a public address."""
    original = vars(NetworkInterface)["association"].fget
    NetworkInterface.association = property(lambda interface: original(interface) or None)  # type: ignore[assignment,method-assign]


def _allow_one_zone_for_network_balancers() -> None:
    """Lets SetSubnets leave a network balancer in one zone. AWS requires two zones only for application balancers."""
    original: Any = ELBv2Backend.set_subnets

    def patched(elb: Any, arn: str, subnets: list[str], subnet_mappings: list[Any]) -> Any:
        balancer = elb.load_balancers.get(arn)
        if len(subnets) != 1 or not balancer or balancer.type != "network":
            return original(elb, arn, subnets, subnet_mappings)
        balancer.subnets = [elb.ec2_backend.get_subnet(subnets[0])]
        return [AvailabilityZone(balancer.subnets[0])]

    ELBv2Backend.set_subnets = patched  # type: ignore[method-assign,assignment]


def _deregister_missing_targets() -> None:
    """AWS documents that DeregisterTargets succeeds for a target that does not exist."""
    original: Any = FakeTargetGroup.deregister

    def patched(group: Any, targets: list[Any]) -> None:
        for target in targets:
            with suppress(InvalidTargetError):
                original(group, [target])

    FakeTargetGroup.deregister = patched  # type: ignore[method-assign,assignment]


def _delete_missing_target_groups() -> None:
    """Makes DeleteTargetGroup succeed for a group that does not exist.

    The only error that AWS documents for this call is ResourceInUse, and Terraform expects no other.
    """
    original: Any = ELBv2Backend.delete_target_group

    def patched(elb: Any, arn: str) -> None:
        with suppress(TargetGroupNotFoundError):
            original(elb, arn)

    ELBv2Backend.delete_target_group = patched  # type: ignore[method-assign,assignment]


def _hide_disabled_images() -> None:
    """AWS leaves a disabled image out of every listing that does not ask for such images."""
    original: Any = AmiBackend.describe_images

    def patched(ec2: Any, *arguments: Any, **keywords: Any) -> list[Any]:
        return [image for image in original(ec2, *arguments, **keywords) if image.state != "disabled"]

    AmiBackend.describe_images = patched  # type: ignore[method-assign,assignment]


def _groups_of_primary_interface(instance: Any, _: Any) -> None:
    instance.security_groups = list(instance.nics[0].group_set)


def _show_new_profile(_: Any, association: Any) -> None:
    """moto changes the association, but leaves the instance with its old profile."""
    association.instance.iam_instance_profile["Arn"] = association.iam_instance_profile.arn


def _drop_associations(ec2: Any, subnet: Any) -> None:
    for table in ec2.route_tables.values():
        table._associations = {key: end for key, end in table._associations.items() if end != subnet.id}


def _unreachable_name(_: Any, balancer: Any) -> None:
    """Gives each balancer a unique DNS name, as AWS does, but in a domain that can never resolve."""
    balancer.dns_name = f"{balancer.name}-{balancer.arn[-16:]}.elb.invalid"


def _arn_of_its_own_type(elb: Any, balancer: Any) -> None:
    """moto gives every balancer the ARN of an application balancer, and policies tell the types apart by it."""
    if balancer.type == "network":
        old, balancer.arn = balancer.arn, balancer.arn.replace(":loadbalancer/app/", ":loadbalancer/net/")
        elb.load_balancers[balancer.arn] = elb.load_balancers.pop(old)
        elb.tagging_service.tags[balancer.arn] = elb.tagging_service.tags.pop(old, {})


def _complete_classic_balancer(_: Any, balancer: Any) -> None:
    """AWS gives a new one a health check, and the cloud controller crashes if there is none."""
    balancer.dns_name = f"{balancer.name}.elb.invalid"
    balancer.health_check = FakeHealthCheck("5", "10", "2", "30", f"TCP:{balancer.listeners[0].instance_port}")


def _describe_no_topology() -> None:
    """moto lacks this call. AWS answers it with an empty list for all but the largest instance types."""
    InstanceResponse.describe_instance_topology = lambda _: ActionResult({"Instances": []})  # type: ignore[attr-defined]


def _allow_repeated_instance_ids() -> None:
    """The cloud controller merges its look-ups, and so can name an instance twice. Unpatched, moto crashes on that."""
    original: Any = InstanceBackend.get_reservations_by_instance_ids

    def patched(ec2: Any, instance_ids: list[str], *arguments: Any, **keywords: Any) -> Any:
        return original(ec2, list(dict.fromkeys(instance_ids)), *arguments, **keywords)

    InstanceBackend.get_reservations_by_instance_ids = patched  # type: ignore[method-assign,assignment]


def _describe_no_volume_status() -> None:
    """moto lacks this call, with which the EBS driver asks whether a volume is still being filled."""
    responses: Any = ElasticBlockStore
    responses.describe_volume_status = lambda _: ActionResult({"VolumeStatuses": []})

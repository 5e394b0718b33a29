"""The calls to AWS that a roll needs."""

from collections.abc import Callable, Collection
from functools import partial

from clusterwright_provider.aws.api import AwsError, aws_api
from clusterwright_provider.aws.payloads import Payload
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.interface.machine_operations import BALANCER_SECONDS, CloudMachineOperations, Machine


class AwsMachineOperations(CloudMachineOperations):
    def add_to_balancers(self, control_planes: Collection[Machine]) -> None:
        """An attachment resource registers its machine only once. This puts back any that an abandoned roll removed."""
        ids = [machine.id for machine in control_planes]
        reservations = aws_api(self._cloud.region).ec2("describe_instances", "Reservations", "instance-id", ids)
        instances = [instance for reservation in reservations for instance in reservation["Instances"]]
        running = {instance["InstanceId"] for instance in instances if instance["State"]["Name"] == "running"}
        for group in self._target_groups():
            if missing := sorted(running - self._target_states(group).keys()):
                self._change_targets("register_targets", group, missing)

    def await_healthy(self, control_planes: Collection[Machine]) -> None:
        for machine in control_planes:
            self._await(machine, lambda state: state == "healthy", "to pass the balancer's health check")

    def passing_health_checks(self, control_planes: Collection[Machine]) -> list[Machine]:
        states = [self._target_states(group) for group in self._target_groups()]
        return [machine for machine in control_planes if any(known.get(machine.id) == "healthy" for known in states)]

    def remove_from_balancers(self, control_plane: Machine) -> None:
        for group in self._target_groups():
            if control_plane.id in self._target_states(group):
                self._change_targets("deregister_targets", group, [control_plane.id])
        self._await(control_plane, lambda state: state in (None, "unused"), "to leave the balancer")

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        for machine in joined:
            Payload(aws_api(self._cloud.region), self._cloud.cluster_id, machine.id).discard()

    def console(self, machine: Machine) -> str:
        """Without `Latest`, EC2 gives only what it stored soon after the start. Older instance types refuse it."""
        read = partial(aws_api(self._cloud.region).call, "ec2", "get_console_output", InstanceId=machine.id)
        try:
            reply = read(Latest=True)
        except AwsError:
            reply = read()
        return str(reply.get("Output") or "")

    def _target_groups(self) -> list[str]:
        return [backends["id"] for backends in self._backends]

    def _change_targets(self, operation: str, group: str, ids: list[str]) -> None:
        aws_api(self._cloud.region).call("elbv2", operation, TargetGroupArn=group, Targets=[{"Id": key} for key in ids])

    def _target_states(self, group: str) -> dict[str, str]:
        reply = aws_api(self._cloud.region).call("elbv2", "describe_target_health", TargetGroupArn=group)
        return {item["Target"]["Id"]: item["TargetHealth"]["State"] for item in reply["TargetHealthDescriptions"]}

    def _await(self, machine: Machine, is_done: Callable[[str | None], bool], goal: str) -> None:
        wait = Wait(self._progress, BALANCER_SECONDS)
        while not all(is_done(self._target_states(group).get(machine.id)) for group in self._target_groups()):
            wait.pause(f"{machine} {goal}", longest=5)

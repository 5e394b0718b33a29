"""A roll's calls to AWS."""

from collections.abc import Callable, Collection

from clusterwright_provider.aws.api import aws_api
from clusterwright_provider.aws.payloads import Payload
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.interface.machine_operations import BALANCER_SECONDS, CloudMachineOperations, Machine


class AwsMachineOperations(CloudMachineOperations):
    def add_to_balancers(self, control_planes: Collection[Machine]) -> None:
        """Their attachments do this too, but not again after a change that was called off."""
        ids = [machine.id for machine in control_planes]
        reservations = aws_api(self._cloud.region).ec2("describe_instances", "Reservations", "instance-id", ids)
        running = {i["InstanceId"] for r in reservations for i in r["Instances"] if i["State"]["Name"] == "running"}
        for group in self._groups():
            if missing := sorted(running - self._states(group).keys()):
                self._change("register_targets", group, missing)

    def await_healthy(self, control_planes: Collection[Machine]) -> None:
        for machine in control_planes:
            self._await(machine, lambda state: state == "healthy", "to pass the balancer's health check")

    def remove_from_balancers(self, control_plane: Machine) -> None:
        for group in self._groups():
            if control_plane.id in self._states(group):
                self._change("deregister_targets", group, [control_plane.id])
        self._await(control_plane, lambda state: state in (None, "unused"), "to leave the balancer")

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        for machine in joined:
            Payload(aws_api(self._cloud.region), self._cloud.cluster_id, machine.id).discard()

    def console(self, machine: Machine) -> str:
        api = aws_api(self._cloud.region)
        return str(api.call("ec2", "get_console_output", InstanceId=machine.id).get("Output") or "")

    def _groups(self) -> list[str]:
        return [balancer["targetGroupArn"] for balancer in self._balancers]

    def _change(self, operation: str, group: str, ids: list[str]) -> None:
        aws_api(self._cloud.region).call("elbv2", operation, TargetGroupArn=group, Targets=[{"Id": key} for key in ids])

    def _states(self, group: str) -> dict[str, str]:
        reply = aws_api(self._cloud.region).call("elbv2", "describe_target_health", TargetGroupArn=group)
        return {item["Target"]["Id"]: item["TargetHealth"]["State"] for item in reply["TargetHealthDescriptions"]}

    def _await(self, machine: Machine, is_done: Callable[[str | None], bool], what: str) -> None:
        wait = Wait(self._progress, BALANCER_SECONDS)
        while not all(is_done(self._states(group).get(machine.id)) for group in self._groups()):
            wait.pause(f"{machine} {what}", longest=5)

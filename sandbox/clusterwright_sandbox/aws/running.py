"""Reports the running instances, their console output, and the targets of each load balancer."""

import base64
import os
from pathlib import Path
from typing import Any

from werkzeug.wrappers import Response

from clusterwright_sandbox.aws.call import Call
from clusterwright_sandbox.aws.inventory import backends
from clusterwright_sandbox.control import MACHINES_VARIABLE
from clusterwright_sandbox.wanted import Balancer, Machine, Wanted

_CONSOLE_BYTES = 64 * 1024
_EARLY_BYTES = 1024  # stands for what a machine has printed by the time that EC2 stores its console


def running() -> Wanted:
    instances = [i for ec2 in backends("ec2") for i in ec2.all_instances() if i.state == "running"]
    balancers = []
    for elb in backends("elbv2"):
        for balancer in elb.load_balancers.values():
            # A balancer sends traffic only to targets in its own zones.
            zones = {subnet.availability_zone for subnet in balancer.subnets}
            addresses = {i.id: i.private_ip for i in instances if i.placement.zone in zones}
            for listener in balancer.listeners.values():
                groups = [elb.target_groups.get(a.data.get("TargetGroupArn")) for a in listener.default_actions]
                targets = [
                    (addresses[target["Id"]], int(target["Port"] or group.port))
                    for group in filter(None, groups)
                    for target in group.targets.values()
                    if target["Id"] in addresses
                ]
                balancers.append(Balancer(balancer.dns_name, int(listener.port), targets))
    return Wanted([*map(_machine, instances)], balancers)


def _machine(instance: Any) -> Machine:
    user_data = instance.user_data.decode() if instance.user_data else ""
    role = (instance.iam_instance_profile or {}).get("Arn", "").rpartition("/")[2]
    return Machine(instance.id, instance.private_dns_name, instance.private_ip, user_data, role)


def console_output(call: Call) -> Response:
    """Returns cloud-init's log, which a real machine prints to its console. It is empty until the machine boots.

    Without `Latest`, EC2 answers with what it stored soon after the start, so only the log's beginning is returned.
    """
    instance, text = call.ec2.get_instance(call.get("InstanceId")), b""
    if machines := os.environ.get(MACHINES_VARIABLE):
        log = Path(machines, instance.private_dns_name, "var/log/cloud-init-output.log")
        text = log.read_bytes() if log.exists() else b""
        text = text[-_CONSOLE_BYTES:] if call.get("Latest") == "true" else text[:_EARLY_BYTES]
    fields = f"<instanceId>{instance.id}</instanceId><output>{base64.b64encode(text).decode()}</output>"
    return Response(f"<GetConsoleOutputResponse>{fields}</GetConsoleOutputResponse>", content_type="text/xml")

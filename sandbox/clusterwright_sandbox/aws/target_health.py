"""Makes balancers report the results of their health checks. Unpatched, moto calls every target healthy."""

import time
from collections.abc import Iterable
from typing import Any

from moto.backends import get_backend
from moto.elb.models import ELBBackend
from moto.elbv2.models import ELBv2Backend, FakeHealthStatus, FakeTargetGroup

from clusterwright_sandbox.aws.balancing import classic_listeners_of, draining, listeners_of, target_id
from clusterwright_sandbox.health import is_healthy
from clusterwright_sandbox.wanted import Balancer

_STATES = {
    True: ("healthy", None),
    False: ("unhealthy", "Target.FailedHealthChecks"),
    None: ("initial", "Elb.InitialHealthChecking"),
}


def patch_moto() -> None:
    _note_when_targets_leave()
    _report_on_target_groups()
    _report_on_classic_balancers()


def _verdicts(listeners: Iterable[Balancer]) -> dict[str, bool | None]:
    return {target.id: is_healthy(target) for listener in listeners for target in listener.targets}


def _note_when_targets_leave() -> None:
    original: Any = FakeTargetGroup.deregister

    def patched(group: Any, targets: list[Any]) -> None:
        for target in filter(None, (group.targets.get(target["Id"]) for target in targets)):
            target["left"] = time.monotonic()
        original(group, targets)

    FakeTargetGroup.deregister = patched  # type: ignore[method-assign,assignment]


def _report_on_target_groups() -> None:
    original: Any = ELBv2Backend.describe_target_health

    def patched(elb: Any, arn: str, targets: list[Any]) -> list[FakeHealthStatus]:
        statuses: list[FakeHealthStatus] = original(elb, arn, targets)
        group = elb.target_groups[arn]
        leaving, verdicts = draining(group), _verdicts(listeners_of(elb, group))
        statuses += original(elb, arn, leaving) if leaving and not targets else []
        for status in statuses:
            if any(target["Id"] == status.instance_id for target in leaving):
                status.status, status.reason = "draining", "Target.DeregistrationInProgress"
            elif status.status == "healthy":
                key = target_id(arn, status.instance_id)
                status.status, status.reason = (
                    _STATES[verdicts[key]] if key in verdicts else ("unused", "Target.NotInUse")
                )
        return statuses

    ELBv2Backend.describe_target_health = patched  # type: ignore[method-assign,assignment]


def _report_on_classic_balancers() -> None:
    original: Any = ELBBackend.describe_instance_health

    def patched(elb: Any, name: str, instances: list[Any]) -> list[dict[str, Any]]:
        states: list[dict[str, Any]] = original(elb, name, instances)
        accounts: Any = get_backend("ec2")
        verdicts = _verdicts(classic_listeners_of(accounts[elb.account_id][elb.region_name], elb.load_balancers[name]))
        for state in states:
            if state["State"] == "InService" and not verdicts.get(target_id(name, state["InstanceId"])):
                state["State"] = "OutOfService"
        return states

    ELBBackend.describe_instance_health = patched  # type: ignore[method-assign,assignment]

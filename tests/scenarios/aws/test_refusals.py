"""AWS refuses or falls silent while the AWS provider is calling it, and the user is told why."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.scenarios.aws.test_waiting import is_alive
from tests.support.account import A
from tests.support.project import REPOSITORY, wait_until
from tests.support.specs import spec

slow = pytest.mark.slow
COSTLY = {"instance", "nat-gateway", "balancer"}


def failure_after(account, project, verb, operation, mode):
    """Begins a fault of the whole cloud just after the AWS provider's call of `operation`. Returns the diagnostics."""
    earlier = account.met("hold").count(operation)
    account.fault(operation, "hold")
    running = project.begin(verb)
    wait_until(lambda: account.met("hold").count(operation) > earlier or running.ended)
    account.fault("*", mode)
    account.fault(operation, "off")
    result = running.finish()
    account.fault("*", "off")
    assert result.status != 0, result.text
    assert "Traceback" not in result.text
    return result.text.partition("Diagnostics:")[2]


def test_a_failed_run_a_killed_engine_and_a_full_disk_each_end_as_the_manual_says(account, project):
    account.fault("CreateVpc", "quota")
    diagnostics = project.configure(spec(control_planes=0)).up(fails=True).partition("Diagnostics:")[2]
    assert "VpcLimitExceeded" in diagnostics
    assert "Resource monitor" not in diagnostics
    recorded = project.resources()

    account.fault("CreateVpc", "off")
    account.fault("CreateVpc", "hold")
    running = project.begin("up")
    wait_until(lambda: account.met("hold") or running.ended)
    family = running.descendants()
    (program,) = (process for process in family if "--monitor" in process.cmdline())
    running.process.kill()
    try:
        wait_until(lambda: not is_alive(program), seconds=60)
    finally:
        for process in filter(is_alive, family):
            process.kill()
    account.fault("CreateVpc", "off")
    project.pulumi("cancel", "--yes")

    # A full disk empties the state, its .bak, and the backup that the failed run then makes.
    backend = Path(project.environment["PULUMI_BACKEND_URL"].removeprefix("file://"))
    for name in "stacks/fleet/dev.json", "stacks/fleet/dev.json.bak", "backups/fleet/dev/dev.9000000000000000000.json":
        (backend / ".pulumi" / name).write_text("")
    project.pulumi("stack", "export", fails=True)
    manual = (REPOSITORY / "docs" / "recovery.md").read_text().partition("## When the backend's disk fills")[2]
    recipe = re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].replace("PROJECT", "fleet").replace("STACK", "dev")
    subprocess.run(["sh", "-ec", recipe], cwd=backend, check=True)
    assert project.resources() == recorded
    project.destroy()
    assert account.inventory() == {}


@slow
def test_expiry_and_a_lack_of_capacity_are_named_and_long_throttling_is_not_fatal(account, project):
    project.configure(spec())
    assert re.search(
        "error: .*Renew your AWS credentials", failure_after(account, project, "up", "CreateVpc", "expire")
    )

    account.fault("RunInstances", "no-capacity")
    status, _, diagnostics = project.up("--refresh", fails=True).partition("Diagnostics:")
    assert f"waiting for EC2 to launch t3.large in {A}" in status
    assert re.search(f"InsufficientInstanceCapacity: .*t3.large.*{A}", diagnostics)

    account.fault("RunInstances", "off")
    account.fault("RunInstances", "throttle", times=7)  # The provider's pauses add up to more than two minutes.
    assert not re.search("warning|error|waiting", project.up().partition("Diagnostics:")[2])

    diagnostics = failure_after(account, project, "destroy", "TerminateInstances", "expire")
    assert re.search("error: .*Renew your AWS credentials", diagnostics)

    account.fault("DescribeVpcEndpoints", "deny")
    assert "AWS refused ec2:DescribeVpcEndpoints" in project.destroy(fails=True)
    assert account.inventory().keys() & {*COSTLY, "subnet"} == {"subnet"}
    account.fault("DescribeVpcEndpoints", "off")
    project.destroy()
    assert account.inventory() == {}


@slow
@pytest.mark.parametrize("engine", ["pinned", pytest.param("current", marks=pytest.mark.upstream)])
def test_a_silent_endpoint_is_named_and_ends_the_run(account, project, engine):
    named = f"error: .*endpoint {account.urls[0].removeprefix('http://')} does not answer"
    project.configure(spec(control_planes=0))
    assert re.search(named, failure_after(account, project, "up", "CreateVpc", "silent"))
    project.up()  # The lock was released, and the VPC whose reply was never recorded is removed.
    assert len(account.inventory()["vpc"]) == 1

    account.fault("*", "silent")
    assert re.search(named, project.destroy(fails=True))
    account.fault("*", "off")
    assert re.search(named, failure_after(account, project, "destroy", "DeleteRoute", "silent"))
    account.fault("*", "silent")  # This destroy resumes with a call of the AWS provider, and not with a guard.
    assert re.search(named, project.destroy(fails=True))
    account.fault("*", "off")
    project.destroy()
    assert account.inventory() == {}

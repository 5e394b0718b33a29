"""Measures a restore and the agent on machines that really boot, so it needs root."""

import base64
import json
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import botocore.session
import psutil

from benchmarks.figures import Figure
from benchmarks.stacks import Stack
from clusterwright.agent.settings import ETCD_KEYS
from clusterwright_sandbox.session import running

_DATABASE_BYTES, _BUDGET_MB = 500_000_000, 100


def measure_restore(folder: Path) -> Iterator[Figure]:
    with running(["aws"], boot=True) as sandbox:
        stack, spec = _stack(folder, sandbox.environment, 3)
        stack.configure({key: value for key, value in spec.items() if key != "controlPlane"})
        stack.up("--skip-preview")
        stack.configure(spec)
        anew = stack.up("--skip-preview")

        machines = json.loads(stack.ask("pulumi", "stack", "output", "machines", "--json"))
        login = {"aws_access_key_id": "OPERATOR", "aws_secret_access_key": "secret"}
        url = sandbox.environment["AWS_ENDPOINT_URL"]
        ec2 = botocore.session.get_session().create_client("ec2", spec["aws"]["region"], endpoint_url=url, **login)
        ec2.terminate_instances(InstanceIds=[machine["id"] for machine in machines.values()])
        stack.configure(spec | {"backup": {"restore": {"snapshot": "latest"}}})
        restore = stack.up("--skip-preview")
    yield Figure("Restoring three control planes, against creating them", restore.seconds, anew.seconds, "s", 1.3)


def measure_agent(folder: Path) -> Iterator[Figure]:
    with running(["aws"], boot=True) as sandbox:
        stack, spec = _stack(folder, sandbox.environment, 1)
        stack.configure(spec)
        stack.up("--skip-preview")
        _fill_etcd(stack, folder / "kubeconfig")
        (agent,) = (process for process in psutil.Process().children(recursive=True) if _is_agent(process))
        peak = 0
        with ThreadPoolExecutor(1) as thread:
            backup = thread.submit(stack.ask, "clusterwright", "backup", "now")
            while not backup.done():
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, sum(map(_peak_bytes, [agent, *agent.children()])))
                time.sleep(0.05)
            backup.result()
        size = json.loads(stack.ask("clusterwright", "backup", "verify", "--json"))["bytes"]
    measure = f"The agent's peak memory with a database of {size / 1e6:.0f} MB, against its budget"
    yield Figure(measure, peak / 1e6, _BUDGET_MB, "MB", 1)


def _stack(folder: Path, environment: dict[str, str], control_planes: int) -> tuple[Stack, dict[str, Any]]:
    stack = Stack(folder / "project", environment, {"aws": {}})
    spec = {key: value for key, value in stack.for_this_sandbox.items() if key != "pools"}
    return stack, spec | {"controlPlane": spec["controlPlane"] | {"count": control_planes}}


def _fill_etcd(stack: Stack, kubeconfig: Path) -> None:
    """The data is random, so that compression does not make the agent's work easy."""
    kubeconfig.write_text(stack.ask("pulumi", "stack", "output", "kubeconfig", "--show-secrets"))
    kubectl = ("kubectl", f"--kubeconfig={kubeconfig}", "--namespace=kube-system")
    pod = stack.ask(*kubectl, "get", "pods", "--selector=component=etcd", "--output=name").strip()
    keys = f"--cacert {ETCD_KEYS}/ca.crt --cert {ETCD_KEYS}/server.crt --key {ETCD_KEYS}/server.key".split()

    def call(path: str, body: dict[str, str]) -> str:
        curl = ("curl", "-sS", *keys, "--data-binary", "@-", f"https://127.0.0.1:2379/v3/{path}")
        return stack.ask(*kubectl, "exec", "--stdin", pod, "--", *curl, typed=json.dumps(body))

    put = {"key": base64.b64encode(b"filler").decode(), "value": base64.b64encode(os.urandom(1_000_000)).decode()}
    for _ in range(100):
        if int(json.loads(call("maintenance/status", {}))["dbSize"]) >= _DATABASE_BYTES:
            return
        call("kv/put?[1-25]", put)


def _is_agent(process: psutil.Process) -> bool:
    try:
        return process.cmdline()[-2:] == ["-m", "agent"]
    except psutil.NoSuchProcess:
        return False


def _peak_bytes(process: psutil.Process) -> int:
    """The kernel remembers each process's peak, so none is missed between two samples."""
    with suppress(OSError, IndexError):
        return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    return 0

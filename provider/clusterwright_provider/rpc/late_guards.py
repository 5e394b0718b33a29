"""Starts the watch of a cluster's cloud in a run that has not reached a guard.

A guard starts the watch, because it knows where the cluster is. But a destroy that resumes in the middle of a layer
calls pulumi-aws first, and a current engine waits for that plugin's first reply from AWS before any delete or refresh.
No program runs then, and the engine cannot be asked for the state, so we get the guards from the `pulumi` command.
"""

import json
import subprocess
import threading
from contextlib import suppress
from typing import Any, NoReturn, cast

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2

from clusterwright.contract.login import ACT_AS
from clusterwright.contract.ownership import GUARD
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.resources.registry import Resources
from clusterwright_provider.rpc.command_line import engine_arguments, named_stack, selects_resources
from clusterwright_provider.rpc.servicer import Context, Servicer
from clusterwright_provider.rpc.wire import to_wire

_PATIENCE_SECONDS, _EXPORT_SECONDS = 8, 60


class WatchfulServicer(Servicer):
    def __init__(self, engine_address: str, resources: Resources) -> None:
        super().__init__(engine_address, resources)
        self._guards_in_reach = threading.Event()
        self._stack = ""  # An older engine names the stack only in the URN of a resource.

    def Configure(self, request: provider_pb2.ConfigureRequest, context: Context) -> provider_pb2.ConfigureResponse:
        self._note(request.urn)
        threading.Thread(target=self._read_guards_if_late, daemon=True).start()
        return super().Configure(request, context)

    def Check(self, request: provider_pb2.CheckRequest, context: Context) -> provider_pb2.CheckResponse:
        self._guards_in_reach.set()  # The program is running, and declares the first guard before any cloud object.
        return super().Check(request, context)

    def Read(self, request: provider_pb2.ReadRequest, context: Context) -> provider_pb2.ReadResponse:
        self._note(request.urn)
        return super().Read(request, context)

    def Delete(self, request: provider_pb2.DeleteRequest, context: Context) -> Empty:
        self._note(request.urn)
        return super().Delete(request, context)

    def _note(self, urn: str) -> None:
        self._stack = _stack_of(urn) or self._stack
        if f"{GUARD.token}::" in urn:
            self._guards_in_reach.set()

    def _read_guards_if_late(self) -> None:
        """Reading the first guard changes nothing, and starts the watch."""
        if self._guards_in_reach.wait(_PATIENCE_SECONDS):
            return
        for guard in first_guards(engine_arguments(), self._stack):
            if "ciphertext" in guard["inputs"].get(ACT_AS, {}):  # We cannot use a login that holds a secret.
                continue
            inputs, outputs = to_wire(guard["inputs"]), to_wire(guard["outputs"])
            request = provider_pb2.ReadRequest(urn=guard["urn"], id=guard["id"], inputs=inputs, properties=outputs)
            with suppress(Failure):
                if not self._guards_in_reach.is_set():
                    super().Read(request, cast(Context, _NoCaller()))


class _NoCaller:
    def abort(self, _code: object, message: str) -> NoReturn:
        raise Failure(message)


def first_guards(arguments: list[str], stack: str) -> list[dict[str, Any]]:
    """Returns the first guard of each cluster on AWS that the engine's command is sure to reach.

    The outage of any other cluster must not end this run. `stack` is the name that the engine gave, or else empty.
    """
    if not arguments or selects_resources(arguments):
        return []
    name = named_stack(arguments)
    resources = _exported(["--stack", name] if name else [])
    if not resources or stack not in ("", _stack_of(resources[0]["urn"])):
        return []
    guards = [item for item in resources if item["type"] == GUARD.token and item["outputs"]["position"] == 0]
    return [guard for guard in guards if guard["outputs"]["scope"]["cloud"] == "aws"]


def _exported(flags: list[str]) -> list[dict[str, Any]]:
    """Secrets stay encrypted. A failure gives no resources, as the run can go on without a watch."""
    command = ["pulumi", "stack", "export", "--non-interactive", *flags]
    try:
        done = subprocess.run(command, input=b"", capture_output=True, timeout=_EXPORT_SECONDS, check=True)
        return list(json.loads(done.stdout)["deployment"]["resources"])
    except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
        return []


def _stack_of(urn: str) -> str:
    return urn.partition("::")[0].removeprefix("urn:pulumi:")

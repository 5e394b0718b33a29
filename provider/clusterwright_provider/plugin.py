"""What any Pulumi plugin process needs: the handshake, values on the wire, and a timely exit."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.struct_pb2 import Struct
from google.rpc import status_pb2
from pulumi.runtime import rpc
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

UNKNOWN = rpc.UNKNOWN
_SIGNATURE_KEY, _SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
# The engine has one placeholder for each type of value that preview does not know.
_UNKNOWNS = {
    UNKNOWN,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}
_MOST_OPERATIONS = 256  # the engine limits them itself, and a waiting one must not hold up Cancel
LARGE_MESSAGES = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


def serve(make_servicer: Callable[[str], provider_pb2_grpc.ResourceProviderServicer]) -> None:
    """Serves until the engine is gone. After `kill -9` nobody else would end this process."""
    addresses = [argument for argument in sys.argv[1:] if argument.rpartition(":")[2].isdecimal()]
    if not addresses:
        sys.exit("This is a Pulumi plugin. The pulumi command starts it.")
    parent = os.getppid()
    has_own_group, dismissed = os.getpgrp() == os.getpid(), threading.Event()
    # Ctrl-C comes as a Cancel call, in time to answer. In a group of its own, out of the terminal's reach, a plugin
    # gets this signal only from an engine that has finished with it, and that would wait five seconds to kill it.
    signal.signal(signal.SIGINT, (lambda *_: dismissed.set()) if has_own_group else signal.SIG_IGN)
    server = grpc.server(ThreadPoolExecutor(_MOST_OPERATIONS), options=LARGE_MESSAGES)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(make_servicer(addresses[-1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    # Process 1 is the engine in a container, and otherwise has adopted us because the engine is already gone.
    while os.getppid() == parent and (parent != 1 or _listens(addresses[-1])):
        if dismissed.wait(0.2):
            break
    if has_own_group:  # the engine gives each plugin a group, which holds its children too
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _listens(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host, int(port))).close()
    except ConnectionRefusedError:
        return False
    return True


def report_half_made(
    context: grpc.ServicerContext, identifier: str, reason: str, outputs: Struct, inputs: Struct
) -> None:
    """Makes the engine record the resource along with the error that the caller goes on to return."""
    status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=reason)
    status.details.add().Pack(
        provider_pb2.ErrorResourceInitFailed(id=identifier, properties=outputs, reasons=[reason], inputs=inputs)
    )
    context.set_trailing_metadata((("grpc-status-details-bin", status.SerializeToString()),))


def from_wire(value: Any) -> Any:
    if hasattr(value, "fields"):
        return {key: from_wire(item) for key, item in value.items()}
    if hasattr(value, "values"):
        return [from_wire(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return UNKNOWN if isinstance(value, str) and value in _UNKNOWNS else value


def to_wire(values: Mapping[str, Any]) -> Struct:
    struct = Struct()
    struct.update(values)
    return struct


def as_secret(value: Any) -> dict[str, Any]:
    return {_SIGNATURE_KEY: _SECRET_SIGNATURE, "value": value}


def is_known(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    return all(map(is_known, value)) if isinstance(value, list) else bool(value != UNKNOWN)

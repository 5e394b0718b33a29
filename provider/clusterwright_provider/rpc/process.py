"""What any Pulumi plugin process needs: the handshake, and a timely exit."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc
from pulumi.runtime.proto import provider_pb2_grpc

from clusterwright.contract.unexpected import describe_unexpected

_MOST_OPERATIONS = 256  # The engine limits how many run at once, and Cancel must always find a free thread.
LARGE_MESSAGES = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]
_calls_under_way: set[Future[Any]] = set()


class _Workers(ThreadPoolExecutor):
    """gRPC submits one task for each call that it serves."""

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        _calls_under_way.add(call := super().submit(work, *arguments, **keywords))
        call.add_done_callback(_calls_under_way.discard)
        return call


def is_serving_a_call() -> bool:
    return bool(_calls_under_way)


def serve(make_servicer: Callable[[str], provider_pb2_grpc.ResourceProviderServicer]) -> None:
    """Serves until the engine is gone. After `kill -9` nobody else would end this process."""
    addresses = [argument for argument in sys.argv[1:] if argument.rpartition(":")[2].isdecimal()]
    if not addresses:
        sys.exit("This is a Pulumi plugin. The pulumi command starts it.")
    parent = os.getppid()
    threading.excepthook = _report_from_thread
    has_own_group, dismissed = os.getpgrp() == os.getpid(), threading.Event()
    # The engine tells us of Ctrl-C with a Cancel call, so the terminal's SIGINT is ignored. A plugin in its own process
    # group gets SIGINT only from an engine that has finished with it. Exiting then saves the engine five seconds.
    signal.signal(signal.SIGINT, (lambda *_: dismissed.set()) if has_own_group else signal.SIG_IGN)
    server = grpc.server(_Workers(_MOST_OPERATIONS), options=LARGE_MESSAGES)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(make_servicer(addresses[-1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    # If our parent is process 1, either that is the engine in a container, or the engine died before we started.
    while os.getppid() == parent and (parent != 1 or _listens(addresses[-1])):
        if dismissed.wait(0.2):
            break
    if has_own_group:  # This also ends the plugin's own child processes.
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _report_from_thread(death: threading.ExceptHookArgs) -> None:
    """The engine shows what a plugin prints."""
    if isinstance(death.exc_value, Exception):
        print(describe_unexpected(death.exc_value, "a task in the background"), file=sys.stderr, flush=True)


def _listens(address: str) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host, int(port))).close()
    except ConnectionRefusedError:
        return False
    return True

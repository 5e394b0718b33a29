"""What any Pulumi plugin process needs: the handshake, and a timely exit."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
from pulumi.runtime.proto import provider_pb2_grpc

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

"""What the plugin can say and do to the engine that started it, outside any one resource's operation."""

import os
import signal
import time
from contextlib import suppress
from typing import Any

import grpc
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc

from clusterwright_provider.rpc.process import is_serving_a_call

_BETWEEN_SIGNALS_SECONDS = 0.5  # Two signals that arrive together count as one.


class ParentEngine:
    def __init__(self, address: str) -> None:
        self._stub, self._process = engine_pb2_grpc.EngineStub(grpc.insecure_channel(address)), os.getppid()

    def warn(self, message: str) -> None:
        self._log(engine_pb2.WARNING, message)

    def error(self, message: str) -> None:
        self._log(engine_pb2.ERROR, message)

    def is_waiting_for_us(self) -> bool:
        return is_serving_a_call()

    def terminate(self) -> None:
        """The protocol has no call for this. After two interrupts the engine releases the stack's lock, and fails."""
        for _ in range(2):
            time.sleep(_BETWEEN_SIGNALS_SECONDS)
            if os.getppid() == self._process:
                os.kill(self._process, signal.SIGINT)

    def _log(self, severity: Any, message: str) -> None:
        with suppress(grpc.RpcError):
            self._stub.Log(engine_pb2.LogRequest(severity=severity, message=message), timeout=10)

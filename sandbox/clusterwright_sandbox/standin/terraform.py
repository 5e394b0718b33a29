"""Speaks protocol 5 to the Terraform AWS provider."""

import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import grpc
import msgpack
from tfplugin_proto import tfplugin5_5_pb2 as protocol
from tfplugin_proto import tfplugin5_5_pb2_grpc as protocol_grpc

from clusterwright_provider.base.unknown import UNKNOWN
from clusterwright_provider.rpc.process import LARGE_MESSAGES

State = dict[str, Any]


class TerraformError(Exception):
    def __init__(self, message: str, partial: "Result | None" = None) -> None:
        super().__init__(message)
        self.partial = partial


@dataclass(frozen=True)
class Result:
    state: State | None
    private: bytes
    replaces: frozenset[tuple[Any, ...]] = frozenset()


class Terraform:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    @cached_property
    def _stub(self) -> Any:
        assert self._process.stdout
        address = self._process.stdout.readline().split("|")[3]
        return protocol_grpc.ProviderStub(grpc.insecure_channel(f"unix:{address}", options=LARGE_MESSAGES))  # type: ignore[no-untyped-call]

    def schemas(self) -> Any:
        return self._stub.GetSchema(protocol.GetProviderSchema.Request())

    def configure(self, config: State) -> None:
        _raise_errors(
            self._stub.Configure(protocol.Configure.Request(terraform_version="1.11.0", config=_pack(config)))
        )

    def read_data(self, type_name: str, config: State) -> State:
        reply = self._stub.ReadDataSource(protocol.ReadDataSource.Request(type_name=type_name, config=_pack(config)))
        _raise_errors(reply)
        return _unpack(reply.state) or {}

    def validate(self, type_name: str, config: State) -> None:
        request = protocol.ValidateResourceTypeConfig.Request(type_name=type_name, config=_pack(config))
        _raise_errors(self._stub.ValidateResourceTypeConfig(request))

    def plan(self, type_name: str, prior: Result, proposed: State, config: State) -> Result:
        reply = self._stub.PlanResourceChange(
            protocol.PlanResourceChange.Request(
                type_name=type_name,
                prior_state=_pack(prior.state),
                proposed_new_state=_pack(proposed),
                config=_pack(config),
                prior_private=prior.private,
            )
        )
        _raise_errors(reply)
        paths = frozenset(
            tuple(getattr(s, s.WhichOneof("selector")) for s in path.steps) for path in reply.requires_replace
        )
        return Result(_unpack(reply.planned_state), reply.planned_private, paths)

    def apply(self, type_name: str, prior: Result, planned: Result, config: State | None) -> Result:
        reply = self._stub.ApplyResourceChange(
            protocol.ApplyResourceChange.Request(
                type_name=type_name,
                prior_state=_pack(prior.state),
                planned_state=_pack(planned.state),
                config=_pack(config),
                planned_private=planned.private,
            )
        )
        result = Result(_unpack(reply.new_state), reply.private)
        _raise_errors(reply, result)
        return result

    def read(self, type_name: str, prior: Result) -> Result:
        request = protocol.ReadResource.Request(
            type_name=type_name, current_state=_pack(prior.state), private=prior.private
        )
        reply = self._stub.ReadResource(request)
        _raise_errors(reply)
        return Result(_unpack(reply.new_state), reply.private)


def _raise_errors(reply: Any, partial: Result | None = None) -> None:
    errors = [f"{d.summary} {d.detail}".strip() for d in reply.diagnostics if d.severity == protocol.Diagnostic.ERROR]
    if errors:
        raise TerraformError("; ".join(errors), partial)


def _pack(value: State | None) -> Any:
    def encode(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: encode(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [encode(inner) for inner in item]
        return msgpack.ExtType(0, b"\0") if item == UNKNOWN else item

    return protocol.DynamicValue(msgpack=msgpack.packb(encode(value)))


def _unpack(value: Any) -> State | None:
    state: State | None = msgpack.unpackb(value.msgpack, ext_hook=lambda *_: UNKNOWN) if value.msgpack else None
    return state

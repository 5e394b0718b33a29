"""Converts between Python's values and those of Pulumi's protocol."""

from collections.abc import Mapping
from typing import Any

import grpc
from google.protobuf.struct_pb2 import Struct
from google.rpc import status_pb2
from pulumi.runtime.proto import provider_pb2

from clusterwright_provider.base.unknown import UNKNOWN

_SIGNATURE_KEY, _SECRET_SIGNATURE = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"
# The engine has one placeholder for each type of value that preview does not know.
_UNKNOWNS = {
    UNKNOWN,
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
}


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

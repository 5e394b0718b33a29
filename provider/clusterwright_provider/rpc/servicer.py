"""Turns the engine's provider calls into calls on our resources."""

import json
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2, provider_pb2_grpc

from clusterwright.metal import marks as metal_marks
from clusterwright.powervs import marks as powervs_marks
from clusterwright_provider.base.progress import INTERRUPTED, Failure, Progress
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, HalfMade, Resource, Values
from clusterwright_provider.resources.functions import FUNCTIONS
from clusterwright_provider.resources.registry import Resources
from clusterwright_provider.rpc.wire import as_secret, from_wire, report_half_made, to_wire

Context = grpc.ServicerContext
_T = TypeVar("_T")
_PACKAGE = "clusterwright-provider"
_IN_STATE = "inState"
_GRACE_SECONDS = 3  # after Ctrl-C, for an operation to stop by itself and report what it has made


class Servicer(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, engine_address: str, resources: Resources) -> None:
        self._engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(engine_address))
        self._resources = resources
        self._cancelled = threading.Event()

    def GetPluginInfo(self, request: Empty, context: Context) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def GetSchema(self, request: provider_pb2.GetSchemaRequest, context: Context) -> provider_pb2.GetSchemaResponse:
        """Only what `pulumi import` needs: the types that exist in a cloud."""
        kinds = [*(kind.resource for kind in powervs_marks.KINDS), powervs_marks.BALANCER_MEMBERS]
        kinds.append(metal_marks.HOST_RESOURCE)
        resources = {f"{_PACKAGE}:index:{kind}": {"type": "object"} for kind in kinds}
        return provider_pb2.GetSchemaResponse(schema=json.dumps({"name": _PACKAGE, "resources": resources}))

    def Configure(self, request: provider_pb2.ConfigureRequest, context: Context) -> provider_pb2.ConfigureResponse:
        # Without acceptSecrets the engine unwraps secret inputs, and marks the outputs of the same name again.
        return provider_pb2.ConfigureResponse(supportsPreview=True)

    def Cancel(self, request: Empty, context: Context) -> Empty:
        self._cancelled.set()
        return Empty()

    def Invoke(self, request: provider_pb2.InvokeRequest, context: Context) -> provider_pb2.InvokeResponse:
        """A failure is part of the reply, as the SDK would show it with a traceback."""
        if not (function := FUNCTIONS.get(request.tok.removeprefix(f"{_PACKAGE}:index:"))):
            context.abort(grpc.StatusCode.UNIMPLEMENTED, f"This release of Clusterwright has no {request.tok}.")
        try:
            reply: Values = self._unless_cancelled(function, from_wire(request.args)) | {"error": ""}
        except Failure as failure:
            reply = {"error": str(failure)}
        fields: Values = {"return": to_wire(reply)}
        return provider_pb2.InvokeResponse(**fields)

    def Check(self, request: provider_pb2.CheckRequest, context: Context) -> provider_pb2.CheckResponse:
        with self._operation(request.urn, context) as (resource, call):
            olds, news = from_wire(request.olds), from_wire(request.news)
            # Under `--replace` or a taint, the engine withholds the old inputs of a resource that state has.
            if news.pop(_IN_STATE, False) is True and not olds:
                raise Failure(f"{resource.irreplaceable} {UNDO_REPLACEMENT}")
            checked = self._unless_cancelled(resource.check, call, olds, news)
            return provider_pb2.CheckResponse(inputs=to_wire(checked))

    def Diff(self, request: provider_pb2.DiffRequest, context: Context) -> provider_pb2.DiffResponse:
        with self._operation(request.urn, context) as (resource, call):
            olds, news = from_wire(request.olds), from_wire(request.news)
            news.pop(_IN_STATE, None)
            if replacement := self._unless_cancelled(resource.replacement, call, olds, news):
                return provider_pb2.DiffResponse(
                    changes=provider_pb2.DiffResponse.DIFF_SOME,
                    diffs=replacement.causes,
                    replaces=replacement.causes,
                    deleteBeforeReplace=replacement.delete_first,
                )
            changed = self._unless_cancelled(resource.diff, call, olds, news)
            changes = provider_pb2.DiffResponse.DIFF_SOME if changed else provider_pb2.DiffResponse.DIFF_NONE
            return provider_pb2.DiffResponse(changes=changes, diffs=changed)

    def Create(self, request: provider_pb2.CreateRequest, context: Context) -> provider_pb2.CreateResponse:
        with self._operation(request.urn, context, request.timeout, request.properties) as (resource, call):
            apply = resource.preview if request.preview else resource.apply
            outputs = self._unless_cancelled(apply, call, {}, from_wire(request.properties))
            identifier = "" if request.preview else resource.identify(call, outputs)
            return provider_pb2.CreateResponse(id=identifier, properties=_outputs(resource, outputs))

    def Update(self, request: provider_pb2.UpdateRequest, context: Context) -> provider_pb2.UpdateResponse:
        with self._operation(request.urn, context, request.timeout, request.news) as (resource, call):
            apply = resource.preview if request.preview else resource.apply
            outputs = self._unless_cancelled(apply, call, from_wire(request.olds), from_wire(request.news))
            return provider_pb2.UpdateResponse(properties=_outputs(resource, outputs))

    def Read(self, request: provider_pb2.ReadRequest, context: Context) -> provider_pb2.ReadResponse:
        with self._operation(request.urn, context) as (resource, call):
            state = from_wire(request.properties)
            read = partial(resource.read, call, state) if state else partial(resource.import_, call, request.id)
            if (outputs := self._unless_cancelled(read)) is None:
                return provider_pb2.ReadResponse()
            return provider_pb2.ReadResponse(
                id=request.id, properties=_outputs(resource, outputs), inputs=request.inputs if state else to_wire({})
            )

    def Delete(self, request: provider_pb2.DeleteRequest, context: Context) -> Empty:
        with self._operation(request.urn, context, request.timeout) as (resource, call):
            self._unless_cancelled(resource.delete, call, from_wire(request.properties))
            return Empty()

    def _unless_cancelled(self, work: Callable[..., _T], *arguments: object) -> _T:
        """A call to a cloud cannot be broken off, so it is left behind. Guards find whatever it goes on to make."""
        pool = ThreadPoolExecutor(1)
        outcome = pool.submit(work, *arguments)
        pool.shutdown(wait=False)
        while not wait([outcome], _GRACE_SECONDS / 10).done:
            if self._cancelled.is_set() and not wait([outcome], _GRACE_SECONDS).done:
                raise Failure(INTERRUPTED)
        return outcome.result()

    @contextmanager
    def _operation(
        self, urn: str, context: Context, timeout: float = 0, inputs: Any = None
    ) -> Iterator[tuple[Resource, Call]]:
        def log(severity: Any, message: str, *, ephemeral: bool = False) -> None:
            with suppress(grpc.RpcError):  # a lost log line must not fail the operation
                self._engine.Log(
                    engine_pb2.LogRequest(severity=severity, message=message, urn=urn, ephemeral=ephemeral),
                    timeout=10,
                )

        shown: list[str] = []

        def status(message: str) -> None:
            shown[:] = [message]
            log(engine_pb2.INFO, message, ephemeral=True)

        progress = Progress(
            status=status,
            note=lambda message: log(engine_pb2.INFO, message),
            warn=lambda message: log(engine_pb2.WARNING, message),
            cancelled=self._cancelled,
        )
        kind = urn.split("::", 3)[2].rpartition(":")[2]
        try:
            resource, call = self._resources[kind], Call(urn, progress, timeout)
            yield resource, call
            if shown:  # the row keeps its last status
                status("done")
        except Failure as failure:
            if isinstance(failure, HalfMade):
                identifier = resource.identify(call, failure.outputs)
                report_half_made(context, identifier, str(failure), _outputs(resource, failure.outputs), inputs)
            context.abort(grpc.StatusCode.UNKNOWN, str(failure))


def _outputs(resource: Resource, values: Values) -> Any:
    return to_wire({key: as_secret(value) if key in resource.secrets else value for key, value in values.items()})

"""Turns the engine's provider calls into calls on our resources."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2, engine_pb2_grpc, plugin_pb2, provider_pb2, provider_pb2_grpc

from clusterwright.contract.base import IN_STATE, PACKAGE, WORK
from clusterwright.contract.login import ACT_AS, ANNOUNCE_LOGIN
from clusterwright.contract.unexpected import describe_unexpected
from clusterwright.spec import SpecError
from clusterwright_provider.base.login import logged_in
from clusterwright_provider.base.operation import Operation, performing
from clusterwright_provider.base.progress import INTERRUPTED, Failure, NotYet, Progress
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, AnyResource, Call, HalfMade
from clusterwright_provider.base.status_lines import StatusLines
from clusterwright_provider.resources.registry import Resources, function_for, importable_tokens
from clusterwright_provider.rpc.logins import Logins
from clusterwright_provider.rpc.wire import as_secret, from_wire, report_half_made, to_wire

Context = grpc.ServicerContext
_T = TypeVar("_T")
_GRACE_SECONDS = 3  # After Ctrl-C, an operation has this long to stop by itself and report what it has made.


class Servicer(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, engine_address: str, resources: Resources) -> None:
        self._engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(engine_address))
        self._resources = resources
        self._cancelled = threading.Event()
        self._logins = Logins()
        self._work: dict[str, Any] = {}  # by URN. It arrives with Check, and is kept for the later calls of this run.

    def GetPluginInfo(self, request: Empty, context: Context) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def GetSchema(self, request: provider_pb2.GetSchemaRequest, context: Context) -> provider_pb2.GetSchemaResponse:
        """Lists the types that exist in a cloud, which is all that `pulumi import` needs of a schema."""
        with _reporting_errors(context, "its schema"):
            resources = {token: {"type": "object"} for token in importable_tokens()}
            return provider_pb2.GetSchemaResponse(schema=json.dumps({"name": PACKAGE, "resources": resources}))

    def Configure(self, request: provider_pb2.ConfigureRequest, context: Context) -> provider_pb2.ConfigureResponse:
        # We do not set acceptSecrets. The engine then decrypts secret inputs, and marks same-named outputs as secret.
        return provider_pb2.ConfigureResponse(supportsPreview=True)

    def Cancel(self, request: Empty, context: Context) -> Empty:
        self._cancelled.set()
        return Empty()

    def Invoke(self, request: provider_pb2.InvokeRequest, context: Context) -> provider_pb2.InvokeResponse:
        """A failure is reported inside the reply, because the SDK would show a failed call with a traceback."""
        try:
            reply = to_wire({**self._answer(request.tok, request.args), "error": ""})
        except Exception as error:
            reply = to_wire({"error": _described(error, f"the function {request.tok.rpartition(':')[2]}")})
        fields: dict[str, Any] = {"return": reply}  # Python does not allow `return=` as a keyword.
        return provider_pb2.InvokeResponse(**fields)

    def _answer(self, token: str, arguments: Any) -> Mapping[str, object]:
        if token == ANNOUNCE_LOGIN.token:
            self._logins.announce(from_wire(arguments))
            return {}
        with self._login(arguments):
            answer: Mapping[str, object] = self._unless_cancelled(function_for(token).answer, _own(arguments))
        return answer

    def Check(self, request: provider_pb2.CheckRequest, context: Context) -> provider_pb2.CheckResponse:
        with _reporting_errors(context, _named(request.urn)):
            olds, news = _own(request.olds), from_wire(request.news)
            self._work[request.urn] = news.pop(WORK, None) or {}
            login = {ACT_AS: news.pop(ACT_AS)} if ACT_AS in news else {}
        with self._operation(request.urn, context) as (resource, call), self._login(request.news):
            # Under `--replace` or a taint, the engine withholds the old inputs of a resource that the state has.
            if news.pop(IN_STATE, False) is True and not olds:
                raise Failure(f"{resource.irreplaceable} {UNDO_REPLACEMENT}")
            checked = self._unless_cancelled(resource.check, call, olds or None, news)
            return provider_pb2.CheckResponse(inputs=to_wire({**checked, **login}))

    def Diff(self, request: provider_pb2.DiffRequest, context: Context) -> provider_pb2.DiffResponse:
        with self._operation(request.urn, context) as (resource, call), self._login(request.news, request.olds):
            olds, news = from_wire(request.olds), _own(request.news)
            # A resource that `--target` leaves out is not checked, so its inputs still hold these two.
            news = {key: value for key, value in news.items() if key not in (WORK, IN_STATE)}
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
        operation = self._operation(request.urn, context, request.timeout, request.properties)
        with operation as (resource, call), self._login(request.properties):
            apply = resource.preview if request.preview else resource.apply
            outputs = self._unless_cancelled(apply, call, None, _own(request.properties))
            identifier = "" if request.preview else resource.identify(call, outputs)
            return provider_pb2.CreateResponse(id=identifier, properties=_outputs(resource, outputs))

    def Update(self, request: provider_pb2.UpdateRequest, context: Context) -> provider_pb2.UpdateResponse:
        operation = self._operation(request.urn, context, request.timeout, request.news)
        with operation as (resource, call), self._login(request.news):
            apply = resource.preview if request.preview else resource.apply
            outputs = self._unless_cancelled(apply, call, from_wire(request.olds), _own(request.news))
            return provider_pb2.UpdateResponse(properties=_outputs(resource, outputs))

    def Read(self, request: provider_pb2.ReadRequest, context: Context) -> provider_pb2.ReadResponse:
        with self._operation(request.urn, context) as (resource, call), self._login(request.inputs, request.properties):
            state = from_wire(request.properties)
            read = partial(resource.read, call, state) if state else partial(resource.import_, call, request.id)
            if (outputs := self._unless_cancelled(read)) is None:
                return provider_pb2.ReadResponse()
            return provider_pb2.ReadResponse(
                id=request.id, properties=_outputs(resource, outputs), inputs=request.inputs if state else to_wire({})
            )

    def Delete(self, request: provider_pb2.DeleteRequest, context: Context) -> Empty:
        operation = self._operation(request.urn, context, request.timeout)
        with operation as (resource, call), self._login(request.old_inputs, request.properties):
            self._unless_cancelled(resource.delete, call, from_wire(request.properties))
            return Empty()

    def _login(self, inputs: Any, outputs: Any = None) -> AbstractContextManager[None]:
        return logged_in(self._logins.settings_for(from_wire(inputs), from_wire(outputs) or {}))

    def _unless_cancelled(self, work: Callable[..., _T], *arguments: object) -> _T:
        """Runs `work`, but stops waiting for it soon after Ctrl-C.

        A call to a cloud cannot be interrupted, so its thread is abandoned. The guards later find whatever it created.
        """
        pool = ThreadPoolExecutor(1)
        outcome = pool.submit(copy_context().run, work, *arguments)
        pool.shutdown(wait=False)
        while not wait([outcome], _GRACE_SECONDS / 10).done:
            if self._cancelled.is_set() and not wait([outcome], _GRACE_SECONDS).done:
                raise Failure(INTERRUPTED)
        return outcome.result()

    @contextmanager
    def _operation(
        self, urn: str, context: Context, timeout: float = 0, inputs: Any = None
    ) -> Iterator[tuple[AnyResource, Call[Any]]]:
        def log(severity: Any, message: str, *, ephemeral: bool = False) -> None:
            with suppress(grpc.RpcError):  # a lost log line must not fail the operation
                self._engine.Log(
                    engine_pb2.LogRequest(severity=severity, message=message, urn=urn, ephemeral=ephemeral),
                    timeout=10,
                )

        status = StatusLines(partial(log, engine_pb2.INFO, ephemeral=True))
        progress = Progress(
            status=status,
            note=lambda message: log(engine_pb2.INFO, message),
            warn=lambda message: log(engine_pb2.WARNING, message),
            cancelled=self._cancelled,
        )
        with _reporting_errors(context, _named(urn)):
            resource = self._resources[urn.split("::", 3)[2].rpartition(":")[2]]
            call = Call(urn, progress, timeout, self._work.get(urn, {}))
            try:
                with performing(Operation(progress)):
                    yield resource, call
            except HalfMade as failure:
                identifier = resource.identify(call, failure.outputs)
                report_half_made(context, identifier, str(failure), _outputs(resource, failure.outputs), inputs)
                raise
            # Pulumi keeps showing a resource's last status, which would read as if it still waited.
            if status.has_shown_any:
                status("done")


@contextmanager
def _reporting_errors(context: Context, subject: str) -> Iterator[None]:
    """Left to gRPC, an exception would be shown as its bare text, which may quote a secret."""
    try:
        yield
    except Exception as error:
        context.abort(grpc.StatusCode.UNKNOWN, _described(error, subject))


def _described(error: Exception, subject: str) -> str:
    if isinstance(error, NotYet):
        error = error.as_failure()
    return str(error) if isinstance(error, Failure | SpecError) else describe_unexpected(error, subject)


def _named(urn: str) -> str:
    """Returns the resource's type and name, as in `Gate cluster`."""
    return " ".join(part.rpartition(":")[2] for part in urn.split("::", 3)[2:])


def _own(inputs: Any) -> Any:
    """Returns the inputs without the login, which no resource may compare or copy into its outputs."""
    return {key: value for key, value in from_wire(inputs).items() if key != ACT_AS}


def _outputs(resource: AnyResource, values: Mapping[str, object]) -> Any:
    return to_wire({key: as_secret(value) if key in resource.secrets else value for key, value in values.items()})

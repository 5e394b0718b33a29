"""A small stand-in for the Pulumi engine, which runs one `up` or `destroy` against the real plugin.

It has no preview, no refresh and no secrets, and it does not record a resource whose create failed halfway.
`tests/scenarios` covers those with the real engine.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import grpc
import pulumi
from google.protobuf.empty_pb2 import Empty
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc
from pulumi.runtime.proto import engine_pb2_grpc, provider_pb2, resource_pb2

from tests.integration.rig.plugin import new_plugin
from tests.integration.rig.program import MOST_AT_ONCE, PROJECT, STACK, run_program

# The moments at which a run can be killed. The first three belong to the create or update of one resource.
BEFORE, UNRECORDED, AFTER, BEFORE_DELETES = "before", "done but not recorded", "after", "before the deletes"


class Failed(Exception):
    """The command ended with this error for the user."""


class Killed(Exception):
    """The command was cut short, and the state holds what it had recorded until then."""


@dataclass(frozen=True)
class Resource:
    urn: str
    id: str = ""  # a component has none
    inputs: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    replaced: bool = False  # it has a successor, and waits to be deleted at the end of a run


def kind_of(urn):
    return urn.split("::")[2].rpartition(":")[2]


class Engine(engine_pb2_grpc.EngineServicer):
    """Methods with capitals answer the program, or the plugin's `Log`.

    `on_status(kind)` is called when a resource shows a status line. `kill_if(moment, kind)` can end the run.
    """

    def __init__(self, state, on_status, kill_if):
        self._registered, self._earlier = [], list(state)
        self._on_status, self._kill_if = on_status, kill_if
        self._lock, self._stopped, self._killed = threading.RLock(), Future(), False
        self.changes = []  # each create, update and delete, with its URN

    @property
    def state(self):
        """As in Pulumi's own, a resource comes after everything that it depends on."""
        with self._lock:
            return [*self._registered, *self._earlier]

    def up(self, program):
        with self._running():
            try:
                run_program(program, self, self._stopped)
            except Exception as error:
                self._stop(Failed(str(error)) if isinstance(error, pulumi.RunError) else error)
            self._reach(BEFORE_DELETES, "")
            self._delete_the_rest()

    def destroy(self):
        with self._running():
            self._delete_the_rest()

    @contextmanager
    def _running(self):
        with ThreadPoolExecutor(MOST_AT_ONCE) as threads:
            server = grpc.server(threads)
            engine_pb2_grpc.add_EngineServicer_to_server(self, server)
            port = server.add_insecure_port("127.0.0.1:0")
            server.start()
            try:
                with new_plugin(f"127.0.0.1:{port}") as self._plugin:
                    yield
            finally:
                server.stop(None).wait()

    def _stop(self, error):
        """The first error is the run's. Operations under way still finish, but no other begins."""
        with self._lock:
            if not self._stopped.done():
                self._stopped.set_result(error)

    def _reach(self, moment, kind):
        with self._lock:
            if not self._stopped.done() and self._kill_if(moment, kind):
                self._killed = True
                self._plugin.Cancel(Empty(), _Context())
                self._stop(Killed(f"{kind} {moment}".strip()))
            if self._killed or (self._stopped.done() and moment in (BEFORE, BEFORE_DELETES)):
                raise self._stopped.result()

    def Log(self, request, _context):
        try:
            if request.ephemeral:
                self._on_status(kind_of(request.urn))
            else:
                print(f"{request.urn.rpartition('::')[2]}: {request.message}")
        except Exception as error:  # the plugin ignores a failed log call, which would hide a bug in the rig
            self._stop(error)
            self._plugin.Cancel(Empty(), _Context())
        return Empty()

    def GetDeploymentInfo(self, _request):
        """No optional feature is offered, so the program sends secrets as plain values."""
        return resource_pb2.DeploymentInfo()

    def SignalAndWaitForShutdown(self, _request):
        return Empty()

    def Invoke(self, request):
        if request.tok != "pulumi:pulumi:readStackResourceOutputs":
            reply = self._plugin.Invoke(provider_pb2.InvokeRequest(tok=request.tok, args=request.args), _Context())
            return resource_pb2.ResourceInvokeResponse(**{"return": getattr(reply, "return")})
        outputs = {resource.urn: resource.outputs for resource in self.state if not resource.replaced}
        return resource_pb2.ResourceInvokeResponse(**{"return": _struct({"outputs": outputs})})

    def RegisterResourceOutputs(self, request):
        with self._lock:
            index = [resource.urn for resource in self._registered].index(request.urn)
            if not self._stopped.done():
                self._registered[index] = replace(self._registered[index], outputs=_values(request.outputs))
        return Empty()

    def RegisterResource(self, request):
        parents = "" if kind_of(request.parent or "::::Stack") == "Stack" else request.parent.split("::")[2] + "$"
        urn = f"urn:pulumi:{STACK}::{PROJECT}::{parents}{request.type}::{request.name}"
        old = next((resource for resource in self.state if resource.urn == urn and not resource.replaced), None)
        try:
            if request.custom:
                new = self._converge(urn, old, request.object)
            else:
                self._record(old, new := old or Resource(urn))
        except Exception as error:
            self._stop(error)
            raise
        outputs = _struct(new.outputs if request.custom else {})
        return resource_pb2.RegisterResourceResponse(urn=urn, id=new.id, object=outputs)

    def _converge(self, urn, old, wanted):
        inputs = self._call("Check", urn=urn, olds=_struct(old.inputs if old else {}), news=wanted).inputs
        if old is None:
            return self._change("Create", urn, None, inputs, properties=inputs)
        compared = {"id": old.id, "olds": _struct(old.outputs), "news": inputs}
        diff = self._call("Diff", urn=urn, **compared)
        if diff.replaces:
            assert not diff.deleteBeforeReplace, f"The rig cannot delete {urn} before it replaces it."
            inputs = self._call("Check", urn=urn, news=wanted).inputs
            return self._change("Create", urn, old, inputs, properties=inputs)
        if diff.changes == provider_pb2.DiffResponse.DIFF_SOME:
            return self._change("Update", urn, old, inputs, **compared)
        self._record(old, new := replace(old, inputs=_values(inputs)))
        return new

    def _change(self, method, urn, old, inputs, **fields):
        self._reach(BEFORE, kind_of(urn))
        self.changes.append((method, urn))
        reply = self._call(method, urn=urn, **fields)
        self._reach(UNRECORDED, kind_of(urn))
        new = Resource(urn, reply.id if method == "Create" else old.id, _values(inputs), _values(reply.properties))
        self._record(old, new, replaces=method == "Create")
        self._reach(AFTER, kind_of(urn))
        return new

    def _record(self, old, new, *, replaces=False):
        with self._lock:
            if self._killed:
                raise self._stopped.result()
            self._registered.append(new)
            if old:
                index = self._earlier.index(old)
                self._earlier[index : index + 1] = [replace(old, replaced=True)] if replaces else []

    def _delete_the_rest(self):
        """What was replaced, and what the program no longer declares."""
        while self._earlier:
            if (resource := self._earlier[-1]).id:
                self.changes.append(("Delete", resource.urn))
                self._call("Delete", urn=resource.urn, id=resource.id, properties=_struct(resource.outputs))
            self._earlier.pop()

    def _call(self, method, **fields):
        return getattr(self._plugin, method)(getattr(provider_pb2, f"{method}Request")(**fields), _Context())


class _Context:
    """What gRPC would give the plugin with each call."""

    def abort(self, _code, message):
        raise Failed(message)

    def set_trailing_metadata(self, _metadata):
        """The plugin describes a half-made resource here, which this engine does not record."""


def _struct(values):
    return ParseDict(values, Struct())


def _values(struct):
    return {key: rpc.unwrap_rpc_secret(value) for key, value in MessageToDict(struct).items()}

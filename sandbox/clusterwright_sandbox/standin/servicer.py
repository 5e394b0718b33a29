"""Answers the engine's provider calls with the Terraform provider's plans and results."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from clusterwright_provider.rpc.wire import as_secret, from_wire, report_half_made, to_wire
from clusterwright_sandbox.standin import shapes
from clusterwright_sandbox.standin.catalogue import CALLER_IDENTITY, PROVIDER, TERRAFORM_TYPES
from clusterwright_sandbox.standin.replacing import deletes_first
from clusterwright_sandbox.standin.settings import terraform_settings
from clusterwright_sandbox.standin.terraform import Result, State, Terraform, TerraformError

Context = grpc.ServicerContext
_PRIVATE = "__meta"
_PATH_STEP = re.compile(r'(\w+)|\["((?:\\"|[^"])*)"\]')  # as in rootBlockDevice.tags["team"]
_NOTHING = Result(None, b"")


class _ResourceType:
    def __init__(self, terraform: Terraform, name: str, shape: shapes.Shape) -> None:
        self._terraform, self.name, self.shape = terraform, name, shape

    def config(self, inputs: Any) -> State:
        properties = from_wire(inputs)
        if unknown := properties.keys() - {field.name for field in self.shape.values()}:
            raise TerraformError(f"{self.name} has no {', '.join(sorted(unknown))}")
        return shapes.to_terraform(self.shape, properties)

    def config_ignoring(self, request: pb.DiffRequest | pb.UpdateRequest) -> State:
        """Returns the new configuration, with each `ignoreChanges` path taken from the old state.

        The engine fills those paths from the old inputs, but the real plugin then prefers the old state, so we do too.
        """
        olds, news = from_wire(request.olds), from_wire(request.news)
        for path in request.ignoreChanges:
            _copy_old_value(olds, news, [name or key.replace('\\"', '"') for name, key in _PATH_STEP.findall(path)])
        return self.config(to_wire(news))

    def prior(self, outputs: Any) -> Result:
        properties = from_wire(outputs)
        return Result(shapes.to_terraform(self.shape, properties), base64.b64decode(properties.get(_PRIVATE, "")))

    def plan(self, prior: Result, config: State) -> Result:
        return self._terraform.plan(
            self.name, prior, shapes.proposed_state(self.shape, prior.state or {}, config), config
        )

    def outputs(self, result: Result) -> Any:
        properties = shapes.to_pulumi(self.shape, result.state or {})
        for field in self.shape.values():
            if field.sensitive and properties.get(field.name):
                properties[field.name] = as_secret(properties[field.name])
        return to_wire(properties | {_PRIVATE: base64.b64encode(result.private).decode()})


class StandIn(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, terraform: Terraform, shape_of: Mapping[str, shapes.Shape], sandbox_url: str) -> None:
        self._terraform, self._settings, self._sandbox_url = terraform, shape_of[PROVIDER], sandbox_url
        self._types = {
            token: _ResourceType(terraform, name, shape_of[token]) for token, name in TERRAFORM_TYPES.items()
        }

    def GetPluginInfo(self, request: Empty, context: Context) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version=version("pulumi-aws"))

    def Cancel(self, request: Empty, context: Context) -> Empty:
        return Empty()  # like the real plugin, this lets running calls finish

    def Configure(self, request: pb.ConfigureRequest, context: Context) -> pb.ConfigureResponse:
        try:
            self._terraform.configure(terraform_settings(self._settings, from_wire(request.args), self._sandbox_url))
        except TerraformError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
        return pb.ConfigureResponse(supportsPreview=True)

    def Invoke(self, request: pb.InvokeRequest, context: Context) -> pb.InvokeResponse:
        if request.tok != CALLER_IDENTITY:
            context.abort(grpc.StatusCode.UNKNOWN, f"The sandbox's stand-in for the AWS plugin has no {request.tok}")
        names = {"account_id": "accountId", "arn": "arn", "id": "id", "user_id": "userId"}
        try:
            caller = self._terraform.read_data("aws_caller_identity", dict.fromkeys(names))
        except TerraformError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
        fields: dict[str, Any] = {"return": to_wire({names[name]: value for name, value in caller.items()})}
        return pb.InvokeResponse(**fields)

    def Check(self, request: pb.CheckRequest, context: Context) -> pb.CheckResponse:
        with self._resource(request.urn, context) as resource:
            self._terraform.validate(resource.name, resource.config(request.news))
            return pb.CheckResponse(inputs=request.news)

    def Diff(self, request: pb.DiffRequest, context: Context) -> pb.DiffResponse:
        with self._resource(request.urn, context) as resource:
            prior = resource.prior(request.olds)
            planned = resource.plan(prior, resource.config_ignoring(request))
            changed = [field.name for name, field in resource.shape.items() if _differs(prior, planned, (name,))]
            replaces = {resource.shape[path[0]].name for path in planned.replaces if _differs(prior, planned, path)}
            changes = pb.DiffResponse.DIFF_SOME if changed else pb.DiffResponse.DIFF_NONE
            causes = sorted(replaces - {"id"})
            first = deletes_first(from_wire(request.news), causes)
            return pb.DiffResponse(changes=changes, diffs=changed, replaces=causes, deleteBeforeReplace=first)

    def Create(self, request: pb.CreateRequest, context: Context) -> pb.CreateResponse:
        with self._resource(request.urn, context, request.properties) as resource:
            result = self._change(resource, _NOTHING, resource.config(request.properties), preview=request.preview)
            return pb.CreateResponse(id="" if request.preview else _id(result), properties=resource.outputs(result))

    def Update(self, request: pb.UpdateRequest, context: Context) -> pb.UpdateResponse:
        with self._resource(request.urn, context, request.news) as resource:
            prior, config = resource.prior(request.olds), resource.config_ignoring(request)
            result = self._change(resource, prior, config, preview=request.preview)
            return pb.UpdateResponse(properties=resource.outputs(result))

    def Read(self, request: pb.ReadRequest, context: Context) -> pb.ReadResponse:
        with self._resource(request.urn, context) as resource:
            if not request.properties.fields:
                raise TerraformError("The sandbox's stand-in for the AWS plugin cannot import")
            result = self._terraform.read(resource.name, resource.prior(request.properties))
            if result.state is None:
                return pb.ReadResponse()
            return pb.ReadResponse(id=request.id, properties=resource.outputs(result), inputs=request.inputs)

    def Delete(self, request: pb.DeleteRequest, context: Context) -> Empty:
        with self._resource(request.urn, context) as resource:
            prior = resource.prior(request.properties)
            self._terraform.apply(resource.name, prior, Result(None, prior.private), None)
            return Empty()

    def _change(self, resource: _ResourceType, prior: Result, config: State, *, preview: bool) -> Result:
        planned = resource.plan(prior, config)
        return planned if preview else self._terraform.apply(resource.name, prior, planned, config)

    @contextmanager
    def _resource(self, urn: str, context: Context, inputs: Any = None) -> Iterator[_ResourceType]:
        token = urn.split("::", 3)[2].rpartition("$")[2]
        if token not in self._types:
            context.abort(grpc.StatusCode.UNKNOWN, f"The sandbox's stand-in for the AWS plugin does not cover {token}")
        resource = self._types[token]
        try:
            yield resource
        except TerraformError as error:
            if inputs is not None and error.partial and _id(error.partial):
                report_half_made(context, _id(error.partial), str(error), resource.outputs(error.partial), inputs)
            context.abort(grpc.StatusCode.UNKNOWN, str(error))


def _copy_old_value(olds: Any, news: Any, path: list[str]) -> None:
    step, *rest = path
    if not (isinstance(olds, dict) and isinstance(news, dict) and step in olds):
        return
    if rest:
        _copy_old_value(olds[step], news.get(step), rest)
    else:
        news[step] = olds[step]


def _id(result: Result) -> str:
    """Some of Terraform's newer types have no id at all, and the engine needs one."""
    return str(result.state.get("id", "missing ID") or "") if result.state else ""


def _differs(prior: Result, planned: Result, path: tuple[Any, ...]) -> bool:
    return bool(_comparable(prior.state, path) != _comparable(planned.state, path))


def _comparable(value: Any, path: tuple[Any, ...] = ()) -> Any:
    """Normalises the value at `path`, as Terraform's older SDK confuses null with empty, and sets have no order."""
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    if isinstance(value, dict):
        return {key: inner for key, item in value.items() if (inner := _comparable(item)) is not None} or None
    if isinstance(value, list):
        return sorted((_comparable(item) for item in value), key=lambda item: json.dumps(item, sort_keys=True)) or None
    return None if value == "" else value

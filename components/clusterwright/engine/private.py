"""Every use of the parts of Pulumi's SDK that are not its public API. Any release of the SDK may change them.

Ruff refuses an import of `pulumi.runtime` elsewhere in the program, and a test refuses the private methods of Output.
"""

import asyncio
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import pulumi
from pulumi.runtime import config, get_root_resource, is_dry_run, rpc
from pulumi.runtime import invoke as runtime_invoke
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor
from pulumi.runtime.sync_await import _sync_await

_T = TypeVar("_T")
_SEND_SECONDS = 0.02  # What has not been sent by then is only sent later.


def is_preview() -> bool:
    return is_dry_run()


def invoke(token: str, arguments: Mapping[str, object]) -> dict[str, Any]:
    """Calls a function of a plugin or of the engine, and blocks until it answers."""
    return dict(runtime_invoke(token, dict(arguments)).value)


def invoke_without_waiting(token: str) -> None:
    """The SDK sends a call only when its event loop runs, and that stands still while the program imports or plans.

    The answer is ignored, and so is a failure. Use this only where a later call would meet the same failure.
    """
    wait_for_stack()
    if monitor := cast(Any, get_monitor()):
        request = resource_pb2.ResourceInvokeRequest(tok=token)
        threading.Thread(target=_ignoring_failure, args=[monitor.Invoke, request], daemon=True).start()


def _ignoring_failure(call: Callable[[object], object], request: object) -> None:
    with suppress(Exception):
        call(request)


def send_registrations() -> None:
    """Runs the event loop for a moment, so that the engine works on what is declared while the program goes on."""
    _sync_await(asyncio.sleep(_SEND_SECONDS))


def stack_config() -> tuple[Mapping[str, str], set[str]]:
    """Returns every config value of the stack, and the keys of those that are secret. `pulumi.Config` lists neither."""
    values = config.CONFIG.get()
    return values, {key for key in values if config.is_config_secret(key)}


class ProviderValues(NamedTuple):
    values: dict[str, Any]  # A value that is not text is given as JSON.
    secret: set[str]
    unknown: list[str]


def provider_settings(provider: pulumi.ProviderResource) -> ProviderValues:
    """Blocks until the engine has dealt with the provider, and returns the settings that it was given.

    A generated SDK shows only the settings that are text, and `invoke` would drop the unknown ones without a word. So
    we ask the engine directly.
    """
    request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:getResource")
    request.args.update({"urn": _sync_await(provider.urn.future())})
    monitor: Any = get_monitor()
    found = ProviderValues({}, set(), [])
    for key, sent in sorted(getattr(monitor.Invoke(request), "return")["state"].items()):
        value = rpc.deserialize_property(sent, keep_unknowns=True)
        if rpc.contains_unknowns(value):
            found.unknown.append(key)
        elif key not in ("version", "pluginDownloadURL", "__internal"):
            found.values[key] = rpc.unwrap_rpc_secret(value)
            found.secret.update([key] if rpc.is_rpc_secret(value) else [])
    return found


def wait_for_stack() -> None:
    """Blocks until the engine has registered the stack's root resource."""
    if (root := get_root_resource()) is not None:
        _sync_await(root.urn.future())


def wait_until_exists(resource: pulumi.CustomResource) -> bool:
    """Blocks until the engine has dealt with the resource. Returns False in a preview that would create it."""
    return bool(_sync_await(resource.id.is_known()))


def wait_for_value(given: pulumi.Input[str]) -> str | None:
    """Blocks until an Output has its value. Returns None if that is unknown, as it can be in a preview."""
    output: pulumi.Output[str] = pulumi.Output.from_input(given)
    return _sync_await(output.future())


async def value_of(output: pulumi.Output[_T]) -> _T | None:
    """Returns None if the value is unknown. `apply` cannot tell us that, as it then never calls its function."""
    return await output.future()


async def is_known(output: pulumi.Output[Any]) -> bool:
    return await output.is_known()


def detached(output: pulumi.Output[_T]) -> pulumi.Output[_T]:
    """Returns the same value without its dependencies, so that `--target-dependents` does not follow it."""
    value: Any = output.future()
    return pulumi.Output(set(), value, output.is_known(), output.is_secret())


def type_token_of(resource_class: type[pulumi.CustomResource]) -> str:
    """Returns the type token of a class from a generated SDK, such as `aws:ec2/vpc:Vpc`."""
    return str(resource_class.pulumi_type)  # type: ignore[attr-defined]

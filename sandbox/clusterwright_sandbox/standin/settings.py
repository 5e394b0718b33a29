"""Turns the provider's settings into Terraform's, and refuses any that could point outside the sandbox."""

import json
from collections.abc import Mapping
from typing import Any

from clusterwright_provider.rpc.wire import as_secret
from clusterwright_sandbox.standin import shapes
from clusterwright_sandbox.standin.terraform import State, TerraformError

_ENGINES_OWN = ("version", "pluginDownloadURL", "__internal")
_LEADING_OUTSIDE = ("httpProxy", "httpsProxy", "ec2MetadataServiceEndpoint")
_PLURALS = {"assumeRoles": "assumeRole"}  # the shape of the settings has Terraform's names, in Pulumi's spelling
_NUMBERS = ("maxRetries", "tokenBucketRateLimiterCapacity")
_FLAGS = ("insecure", "s3UsePathStyle", "useDualstackEndpoint", "useFipsEndpoint")


def terraform_settings(shape: shapes.Shape, given: Mapping[str, Any], sandbox_url: str) -> State:
    fields = {field.name: field for field in shape.values()}
    settings: dict[str, Any] = {}
    for key, value in given.items():
        name = _PLURALS.get(key, key)
        # With `skipMetadataApiCheck: false`, the provider would turn the metadata service back on.
        if key in _ENGINES_OWN or key == "skipMetadataApiCheck":
            continue
        if name not in fields or key in _PLURALS.values():
            raise TerraformError(f"The AWS provider has no setting {key}")
        if key in _LEADING_OUTSIDE:
            raise TerraformError(f"The stand-in AWS plugin calls only its own sandbox, so it refuses {key}")
        settings[name] = _decoded(key, value, fields[name])
    if any(url != sandbox_url for block in settings.get("endpoints", ()) for url in block.values()):
        raise TerraformError("The stand-in AWS plugin calls only its own sandbox, but endpoints points elsewhere")
    # While it fetches a profile's credentials, the provider ignores AWS_ENDPOINT_URL, but follows these endpoints.
    settings["endpoints"] = [dict.fromkeys(("iam", "sso", "sts"), sandbox_url)]
    # Any call that is still addressed to AWS ends at the sandbox, which refuses to be a proxy.
    settings |= {"httpProxy": sandbox_url, "httpsProxy": sandbox_url, "noProxy": "127.0.0.1"}
    return shapes.to_terraform(shape, settings)


def _decoded(key: str, value: Any, field: shapes.Field) -> Any:
    """Every setting that is not text arrives as JSON. Terraform has a list even where Pulumi has a single block."""
    is_json = field.is_list or key in (*_NUMBERS, *_FLAGS) or key.startswith("skip")
    if isinstance(value, dict) and value == as_secret(value.get("value")):  # The engine marks secrets only here.
        value = value["value"]
    try:
        value = json.loads(value) if is_json and isinstance(value, str) else value
    except ValueError:
        raise TerraformError(f"The AWS provider's {key} is not JSON") from None
    if not field.inner:
        return value
    by_name = {name: inner.name for terraform, inner in field.inner.items() for name in (terraform, inner.name)}
    blocks = value if isinstance(value, list) else [value]
    if unknown := {name for block in blocks for name in block} - by_name.keys():
        raise TerraformError(f"The AWS provider's {key} has no {', '.join(sorted(unknown))}")
    return [{by_name[name]: item for name, item in block.items()} for block in blocks]

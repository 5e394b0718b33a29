"""An account's default for tags in instance metadata, which moto lacks, and the launches that EC2 refuses under it."""

import re
from typing import Any

from moto.core.responses import ActionResult
from moto.ec2.responses.instances import InstanceResponse

from clusterwright_sandbox.aws.call import Call, Refusal

_KEY_FOR_METADATA = re.compile(r"[0-9a-zA-Z_+=,.@:-]{1,255}")


def add_account_default() -> None:
    def modify_instance_metadata_defaults(response: Any) -> ActionResult:
        if setting := response._get_param("InstanceMetadataTags"):
            response.ec2_backend.default_metadata_tags = setting
        return ActionResult({"Return": True})

    InstanceResponse.modify_instance_metadata_defaults = modify_instance_metadata_defaults  # type: ignore[attr-defined]


def check_tag_keys(call: Call) -> None:
    """A tag that the metadata service shows is part of a URL there, so its key cannot hold a slash or a space."""
    setting = call.get("MetadataOptions.InstanceMetadataTags") or getattr(call.ec2, "default_metadata_tags", "")
    if setting != "enabled":
        return
    for name, kind in call.parameters.items():
        if name.endswith(".ResourceType") and kind == "instance":
            for key in call.every(re.escape(name.removesuffix("ResourceType")) + r"Tag\.\d+\.Key"):
                if not _KEY_FOR_METADATA.fullmatch(key):
                    raise Refusal("InvalidParameterValue", f"'{key}' is not a valid tag key.")

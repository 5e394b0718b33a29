"""Refuses a successful reply that is not AWS's, such as a proxy's login page, which botocore reads as an empty list."""

import re
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from clusterwright_provider.base.progress import Failure

_S3 = ("s3", "s3control")  # Their bodies can be anything, so only a header shows whose they are.
# Each other service that we call answers in JSON, or in XML whose root is named after the call.
_AWS_BODY = re.compile(rb"\s*(\{|(<\?xml[^>]*>\s*)?<\w+Response\b)")


def refuse_foreign_replies(client: Any) -> None:
    host = urlsplit(client.meta.endpoint_url).netloc.rpartition("@")[2]
    client.meta.events.register("before-parse", partial(_check, host))


def _check(host: str, operation_model: Any, response_dict: dict[str, Any], **_: Any) -> None:
    """The body is never shown, because a proxy's page can quote the request with its token."""
    status, body = response_dict["status_code"], response_dict["body"]
    if operation_model.service_model.service_name in _S3:
        is_aws = "x-amz-request-id" in response_dict["headers"]
    else:
        is_aws = bool(_AWS_BODY.match(body)) if body else "x-amzn-requestid" in response_dict["headers"]
    if status < 300 and not is_aws:
        raise Failure(
            f"The reply from {host} to {operation_model.service_model.service_name}:{operation_model.name} is not "
            "AWS's. Check AWS_ENDPOINT_URL and any proxy on the way, then run the command again."
        )

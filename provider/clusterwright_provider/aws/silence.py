"""Gives up early on an endpoint that does not answer. Throttling and AWS's own errors keep all of their retries."""

from typing import Any
from urllib.parse import urlsplit

from botocore.exceptions import ConnectTimeoutError, ReadTimeoutError

from clusterwright_provider.base.watch import Outage

# With the client's timeouts, either comes to about a minute.
_MOST_TIMEOUTS = {ReadTimeoutError: 2, ConnectTimeoutError: 4}


def give_up_on_silence(client: Any) -> None:
    client.meta.events.register("needs-retry", _count_timeout)


def _count_timeout(caught_exception: Exception | None, request_dict: dict[str, Any], operation: Any, **_: Any) -> None:
    if (kind := type(caught_exception)) not in _MOST_TIMEOUTS:
        return
    timeouts = request_dict["context"].setdefault("timeouts", [])  # The context lasts through one call's retries.
    timeouts.append(kind)
    if timeouts.count(kind) >= _MOST_TIMEOUTS[kind]:
        endpoint = urlsplit(request_dict["url"]).netloc.rpartition("@")[2]
        raise Outage(
            f"AWS's endpoint {endpoint} does not answer ({operation.service_model.service_name}:{operation.name}). "
            "Check the network, any proxy and AWS_ENDPOINT_URL, then run the command again.",
            may_pass=True,
        )

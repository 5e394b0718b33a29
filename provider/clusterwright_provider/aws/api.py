"""boto3 with deadlines, paging, and errors that a user can act on."""

import threading
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, TypeVar

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from clusterwright_provider.base.progress import Failure

Item = dict[str, Any]
_T = TypeVar("_T")

_CONFIG = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard", "max_attempts": 6})
_CLIENT_LOCK = threading.Lock()  # a session is not thread-safe, though its clients are
_DENIED = ("AccessDenied", "UnauthorizedOperation")
_BAD_LOGIN = ("ExpiredToken", "RequestExpired", "InvalidClientTokenId", "AuthFailure", "UnrecognizedClient")


class AwsError(Failure):
    def __init__(self, operation: str, code: str, words: str) -> None:
        self.code = code
        self.cause = f"{code}: {words}"
        if code.startswith(_DENIED):
            remedy = "Allow this call to the deployer, then run the command again."
        elif code.startswith(_BAD_LOGIN):
            remedy = "Renew your AWS credentials, and check that the region is enabled."
        else:
            remedy = "Nothing is lost: run the command again."
        super().__init__(f"AWS refused {operation} ({self.cause}). {remedy}")

    @property
    def not_found(self) -> bool:
        return "NotFound" in self.code or self.code in ("NoSuchEntity", "Gateway.NotAttached")


class AwsApi:
    def __init__(self, region: str) -> None:
        self.region = region
        self._clients: dict[str, Any] = {}

    @cached_property
    def account(self) -> str:
        return str(self.call("sts", "get_caller_identity")["Account"])

    def call(self, service: str, operation: str, **arguments: Any) -> Item:
        reply: Item = self._guarded(service, operation, lambda client: getattr(client, operation)(**arguments))
        return reply

    def items(self, service: str, operation: str, key: str, **arguments: Any) -> list[Item]:
        def every_page(client: Any) -> list[Item]:
            if client.can_paginate(operation):
                pages = client.get_paginator(operation).paginate(**arguments)
            else:
                pages = [getattr(client, operation)(**arguments)]
            return [item for page in pages for item in page.get(key, ())]

        return self._guarded(service, operation, every_page)

    def ec2(self, operation: str, key: str, name: str, values: Iterable[str], **arguments: Any) -> list[Item]:
        """By a filter, which matches nothing where an unknown id would be an error. No values, no items."""
        parameter = "Filter" if operation == "describe_nat_gateways" else "Filters"
        return [
            item
            for batch in batches(sorted(set(values)), 100)
            for item in self.items("ec2", operation, key, **{parameter: [{"Name": name, "Values": batch}]}, **arguments)
        ]

    def _guarded(self, service: str, operation: str, use: Callable[[Any], _T]) -> _T:
        try:
            with _CLIENT_LOCK:
                if service not in self._clients:
                    self._clients[service] = _session().client(service, self.region, config=_CONFIG)
            return use(self._clients[service])
        except ClientError as error:
            detail = error.response["Error"]
            raise AwsError(
                f"{service}:{error.operation_name}", detail.get("Code", ""), detail.get("Message", "")
            ) from None
        except NoCredentialsError:
            raise Failure("No AWS credentials were found. Set AWS_PROFILE or the access key variables.") from None
        except BotoCoreError as error:
            raise Failure(f"Cannot call AWS ({service} {operation}): {error}. Check the network and login.") from None


@cache
def _session() -> Any:
    return boto3.Session()


def has_credentials() -> bool:
    try:
        return _session().get_credentials() is not None
    except BotoCoreError:
        return True  # some were meant, and the first call will say what is wrong with them


@cache
def aws_api(region: str) -> AwsApi:
    return AwsApi(region)


def tags_of(item: Item, key: str = "Tags") -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in item.get(key) or ()}


def batches(items: list[_T], size: int) -> Iterator[list[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def unless_gone(fetch: Callable[[], list[_T]]) -> list[_T]:
    """For a follow-up call about something that may have been deleted since it was listed."""
    try:
        return fetch()
    except AwsError as error:
        if error.not_found:
            return []
        raise

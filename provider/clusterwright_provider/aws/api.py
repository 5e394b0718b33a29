"""boto3 with deadlines, paging, and errors that a user can act on."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, TypeVar, cast

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.parsers import ResponseParserError

from clusterwright.aws.login import AwsLogin
from clusterwright.contract.ownership import Scope
from clusterwright.spec import Problem
from clusterwright_provider.aws.session import open_session, require_allowed
from clusterwright_provider.base.login import current_login
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.accounts import require_account

Item = dict[str, Any]  # one object, as AWS's API describes it
_T = TypeVar("_T")

_CONFIG = Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard", "max_attempts": 6})
_CLIENT_LOCK = threading.Lock()  # A boto3 session is not thread-safe, although the clients that it makes are.
_DENIED = ("AccessDenied", "UnauthorizedOperation")
_BAD_LOGIN = ("ExpiredToken", "RequestExpired", "InvalidClientTokenId", "AuthFailure", "UnrecognizedClient")


class AwsError(Failure):
    def __init__(self, operation: str, code: str, message: str) -> None:
        self.code = code
        self.cause = f"{code}: {message}"
        self.denied, self.bad_login = code.startswith(_DENIED), code.startswith(_BAD_LOGIN)
        if self.denied:
            remedy = "Allow this call to the deployer, then run the command again."
        elif code.endswith("LimitExceeded") and code != "RequestLimitExceeded":
            remedy = "Raise that quota in Service Quotas, or delete what you do not need, then run the command again."
        elif self.bad_login:
            remedy = "Renew your AWS credentials, and check that the region is enabled."
        else:
            remedy = "Nothing is lost: run the command again."
        super().__init__(f"AWS refused {operation} ({self.cause}). {remedy}")

    @property
    def not_found(self) -> bool:
        return "NotFound" in self.code or self.code.startswith(("NoSuch", "Gateway.NotAttached"))


class AwsApi:
    """Keeps the login that was current when it was made, so it can be handed to another thread."""

    def __init__(self, region: str) -> None:
        self.region, self._login = region, _login_key()
        self._clients: dict[str, Any] = {}

    @cached_property
    def account(self) -> str:
        account = str(self.call("sts", "get_caller_identity")["Account"])
        require_allowed(account, cast(AwsLogin, json.loads(self._login)))
        return account

    def call(self, service: str, operation: str, **arguments: Any) -> Item:
        reply: Item = self.with_client(service, operation, lambda client: getattr(client, operation)(**arguments))
        return reply

    def items(self, service: str, operation: str, key: str, **arguments: Any) -> list[Item]:
        """Returns the items that every page of the reply lists under `key`."""

        def every_page(client: Any) -> list[Item]:
            if client.can_paginate(operation):
                pages = client.get_paginator(operation).paginate(**arguments)
            else:
                pages = [getattr(client, operation)(**arguments)]
            return [item for page in pages for item in page.get(key, ())]

        return self.with_client(service, operation, every_page)

    def ec2(self, operation: str, key: str, filter_name: str, values: Iterable[str], **arguments: Any) -> list[Item]:
        """Lists the EC2 objects that match any of `values`, and so returns nothing if there are no values.

        It uses a filter, because an id that does not exist then matches nothing. Asking for it directly is an error.
        """
        parameter = "Filter" if operation == "describe_nat_gateways" else "Filters"
        filters = ([{"Name": filter_name, "Values": batch}] for batch in batches(sorted(set(values)), 100))
        return [
            item for batch in filters for item in self.items("ec2", operation, key, **{parameter: batch}, **arguments)
        ]

    def credentials(self) -> Any:
        """Call this only after a call has succeeded, because it does not explain its own errors."""
        return _session(self._login).get_credentials().get_frozen_credentials()

    def with_client(self, service: str, operation: str, use: Callable[[Any], _T]) -> _T:
        try:
            with _CLIENT_LOCK:
                if service not in self._clients:
                    self._clients[service] = _session(self._login).client(service, self.region, config=_CONFIG)
            return use(self._clients[service])
        except ClientError as error:
            detail = error.response["Error"]
            raise AwsError(
                f"{service}:{error.operation_name}", detail.get("Code", ""), detail.get("Message", "")
            ) from None
        except NoCredentialsError:
            if profile := json.loads(self._login).get("profile"):  # It overrides the variables, so they cannot help.
                raise Failure(
                    f"aws:profile is {profile}, but that profile has no credentials here. "
                    f"Add them with `aws configure --profile {profile}`, or correct aws:profile."
                ) from None
            raise Failure("No AWS credentials were found. Set AWS_PROFILE or the access key variables.") from None
        except RuntimeError as error:
            if "expired" not in str(error):  # botocore has no class for credentials that are past their stated expiry.
                raise
            raise AwsError(f"{service} {operation}", "ExpiredToken", "the credentials have expired") from None
        except ResponseParserError:  # Its text quotes the reply.
            raise Failure(f"AWS's reply to {service} {operation} is garbled. Run the command again.") from None
        except BotoCoreError as error:
            raise Failure(f"Cannot call AWS ({service} {operation}): {error}. Check the network and login.") from None


def _login_key() -> str:
    """Returns the current login as JSON, which a cache can take as its key."""
    return json.dumps(dict(current_login()), sort_keys=True)


@cache
def _session(login: str) -> Any:
    return open_session(json.loads(login), _CONFIG)


def has_credentials() -> bool:
    try:
        return _session(_login_key()).get_credentials() is not None
    except BotoCoreError:
        return True  # Credentials are configured but unusable. The first call will say what is wrong with them.


def aws_api(region: str) -> AwsApi:
    """Returns the API of a region, with the login of the cluster that the current operation is about."""
    return _shared_api(region, _login_key())


@cache
def _shared_api(region: str, login: str) -> AwsApi:
    return AwsApi(region)


def check_account(scope: Scope) -> None:
    chosen_by = "aws:profile or aws:assumeRoles" if current_login() else "AWS_PROFILE"
    require_account(aws_api(scope["region"]).account, scope["account"], chosen_by)


def not_found(api: AwsApi, field: str, value: str) -> Problem:
    return Problem(field, f"was not found in {api.region} of account {api.account}; correct it", value)


def tags_of(item: Item, key: str = "Tags") -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in item.get(key) or ()}


def tag_list(tags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"Key": key, "Value": value} for key, value in sorted(tags.items())]


def batches(items: list[_T], size: int) -> Iterator[list[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def unless_gone(fetch: Callable[[], list[_T]]) -> list[_T]:
    """Returns what `fetch` returns, or an empty list if AWS says that the object does not exist."""
    try:
        return fetch()
    except AwsError as error:
        if error.not_found:
            return []
        raise

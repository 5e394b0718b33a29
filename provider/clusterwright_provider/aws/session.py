"""Gets credentials in the same steps as the AWS provider: a profile or the environment, a web identity, then roles."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import boto3
from botocore import credentials
from botocore.config import Config
from botocore.exceptions import ClientError, NoCredentialsError

from clusterwright.aws.login import AwsLogin, StsArguments
from clusterwright_provider.aws.routed_session import RoutedSession
from clusterwright_provider.base.progress import Failure

# A session is renewed when it has this long left. botocore's own 15 minutes would renew a short one before every call.
_RENEW_SECONDS = 5 * 60
_CHANGE_IT = "Destroy and refresh use what the last `pulumi up` recorded, so run that after editing the stack file."


def open_session(login: AwsLogin, config: Config) -> Any:
    """Returns a boto3 session. No role is assumed until the first call, and each renews itself before it expires."""
    source = RoutedSession(login)
    source.set_default_client_config(config)
    if profile := login.get("profile"):
        _check_profile(source, profile)
    if login.get("skipMetadataApiCheck"):
        source.get_component("credential_provider").remove(credentials.InstanceMetadataProvider.METHOD)
    if not login.keys() & {"webIdentity", "roles"}:
        return boto3.Session(botocore_session=source)
    # `source` must keep its own credentials, because each renewal begins with them.
    session = RoutedSession(login)
    roles = _Roles(source, session, login)
    session.register_component("credential_provider", credentials.CredentialResolver([roles]))
    return boto3.Session(botocore_session=session)


def _check_profile(session: RoutedSession, profile: str) -> None:
    if not (chain := session.files.chain(profile)):
        raise Failure(
            f"aws:profile is {profile}, but AWS's config and credentials files have no such profile here. "
            f"Add it with `aws configure --profile {profile}`, or correct aws:profile. {_CHANGE_IT}"
        )
    if any({"role_arn", "mfa_serial"} <= session.files.merged["profiles"][name].keys() for name in chain):
        raise Failure(
            f"The profile {profile} needs an MFA code, which Pulumi cannot ask for. "
            "Name a profile in aws:profile that gets its credentials from a credential_process instead."
        )


class _Roles(credentials.CredentialProvider):  # type: ignore[misc]
    METHOD = "assume-role"

    def __init__(self, source: RoutedSession, target: RoutedSession, login: AwsLogin) -> None:
        super().__init__()
        self._source, self._target, self._login = source, target, login

    def load(self) -> Any:
        # Like the AWS provider, we call STS in the cluster's region, whatever region the environment names.
        self._source.set_config_variable("region", self._target.first_region)
        if web := self._login.get("webIdentity"):
            fetcher = credentials.AssumeRoleWithWebIdentityCredentialFetcher
            token = partial(_read_token, self._login["webIdentityTokenFile"])
            current = self._assume("aws:assumeRoleWithWebIdentity", web, fetcher, token)
        elif (current := self._source.get_credentials()) is None:
            raise NoCredentialsError
        for role in self._login.get("roles", ()):
            current = self._assume("aws:assumeRoles", role, credentials.AssumeRoleCredentialFetcher, current)
        return current

    def _assume(self, key: str, role: StsArguments, make_fetcher: Callable[..., Any], proof: object) -> Any:
        fetcher = make_fetcher(
            self._source.create_client,
            proof,
            role["RoleArn"],
            extra_args={"RoleSessionName": "clusterwright", **role},
            expiry_window_seconds=_RENEW_SECONDS,
        )

        def fetch() -> Any:
            try:
                return fetcher.fetch_credentials()
            except ClientError as error:
                detail = error.response["Error"]
                raise Failure(
                    f"AWS refused the role {role['RoleArn']} of {key} ({detail.get('Code')}: {detail.get('Message')}). "
                    f"Renew the credentials that assume it, let the role trust them, or correct {key}. {_CHANGE_IT}"
                ) from None

        return credentials.DeferredRefreshableCredentials(fetch, self.METHOD)


def _read_token(path: str) -> str:
    try:
        return Path(os.path.expandvars(path)).expanduser().read_text()
    except (OSError, UnicodeError, RuntimeError) as error:
        raise Failure(
            f"Cannot read {path}, the webIdentityTokenFile of aws:assumeRoleWithWebIdentity "
            f"({getattr(error, 'strerror', 'it is not a text file')}). Write a current token there. {_CHANGE_IT}"
        ) from None


def require_allowed(account: str, login: AwsLogin) -> None:
    """Refuses an account that the login's own settings rule out."""
    remedy = "Switch credentials, or correct that list."
    if account not in login.get("allowedAccountIds", [account]):
        raise Failure(f"These credentials are for account {account}, which aws:allowedAccountIds lacks. {remedy}")
    if account in login.get("forbiddenAccountIds", ()):
        raise Failure(f"These credentials are for account {account}, which aws:forbiddenAccountIds lists. {remedy}")
    if (theirs := login.get("providerAccount", account)) != account:
        raise Failure(
            f"The cluster's explicit AWS provider acts in account {theirs}, but its arguments lead to {account} "
            "here. Switch credentials, or choose the account with the provider's `profile` or `assume_roles`."
        )

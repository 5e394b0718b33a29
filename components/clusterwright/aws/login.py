"""The form in which the plugin gets and the state records an AWS login, and how a provider's settings turn into it."""

from collections.abc import Mapping
from typing import Any, TypedDict, cast

from clusterwright.spec.aws_provider import AssumedRole, ProviderSettings, WebIdentity, session_seconds

StsArguments = Mapping[str, Any]  # under the names that STS gives them, such as RoleArn


class AwsLogin(TypedDict, total=False):
    """A key is left out unless it is set. Most keys are those of pulumi-aws's provider."""

    profile: str
    sharedConfigFiles: list[str]
    sharedCredentialsFiles: list[str]
    webIdentity: StsArguments
    webIdentityTokenFile: str
    roles: list[StsArguments]  # each is assumed with the credentials of the one before
    stsRegion: str
    endpoints: dict[str, str]  # by the provider's name for the service
    useFipsEndpoint: bool
    useDualstackEndpoint: bool
    customCaBundle: str
    insecure: bool
    httpProxy: str
    httpsProxy: str
    noProxy: str
    skipMetadataApiCheck: bool
    ec2MetadataServiceEndpoint: str
    ec2MetadataServiceEndpointMode: str
    allowedAccountIds: list[str]
    forbiddenAccountIds: list[str]
    providerAccount: str  # the account in which the user's explicit provider really acts


def login_of(settings: ProviderSettings) -> AwsLogin:
    stated = settings.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    login = {key: value for key, value in stated.items() if key in AwsLogin.__annotations__}
    login["endpoints"] = {service: url for block in settings.endpoints for service, url in block.items()}
    login["roles"] = [_sts_arguments(role) for role in settings.assume_roles]
    if web := settings.assume_role_with_web_identity:
        login |= {"webIdentity": _sts_arguments(web), "webIdentityTokenFile": web.web_identity_token_file}
    return cast(AwsLogin, {key: value for key, value in login.items() if value})


def _sts_arguments(role: AssumedRole | WebIdentity) -> StsArguments:
    arguments: dict[str, object] = {
        "RoleArn": role.role_arn,
        "RoleSessionName": role.session_name,
        "DurationSeconds": session_seconds(role.duration or ""),
        "Policy": role.policy,
        "PolicyArns": [{"arn": arn} for arn in role.policy_arns],
    }
    if isinstance(role, AssumedRole):
        arguments |= {
            "ExternalId": role.external_id,
            "SourceIdentity": role.source_identity,
            "Tags": [{"Key": key, "Value": value} for key, value in sorted(role.tags.items())],
            "TransitiveTagKeys": list(role.transitive_tag_keys),
        }
    return {key: value for key, value in arguments.items() if value}

"""The settings of pulumi-aws's provider, as a stack's `aws:*` keys or an explicit provider give them.

A setting that is missing here is refused, so that none is ever ignored. docs/aws-credentials.md says what each does.
"""

import json
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from clusterwright.spec.aws import Region
from clusterwright.spec.base import Model
from clusterwright.spec.values import Flag, Text, matching, text, whole_number

_SECONDS_IN = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_DURATION_PART = r"([0-9]{1,15}(?:\.[0-9]*)?)(h|ms|m|s|us|µs|ns)"
_IS_A_CREDENTIAL = "is a credential, which would have to be kept in the state for destroy; remove it, and "


def session_seconds(duration: str) -> int:
    """Reads a duration as Go writes it, such as `1h30m`. Returns 0 if it is not one."""
    if not re.fullmatch(f"(?:{_DURATION_PART})+", duration):
        return 0
    return int(sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_DURATION_PART, duration)))


def _duration(value: Any) -> str:
    if not 15 * 60 <= session_seconds(text(value)) <= 12 * 3600:
        raise ValueError("must be from 15m to 12h, with its unit")
    return text(value)


def _policy(value: Any) -> str:
    try:
        if isinstance(json.loads(value), dict):
            return text(value)
    except (TypeError, ValueError, RecursionError):
        pass
    raise ValueError("must be an IAM policy as JSON text; put it in single quotes, or after a |")


def _url(value: Any) -> str:
    try:
        parts = urlsplit(text(value))
    except ValueError:
        parts = urlsplit("")
    if "@" in str(value):
        raise ValueError("holds a login, which would be kept in the state; give this URL in the environment instead")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be a URL that begins with https:// or http://")
    return text(value)


def _proxy(value: Any) -> str:
    _url(value if "://" in text(value) else f"http://{value}")
    return text(value)


def _from_json(value: Any) -> Any:
    """The engine hands a list or a map to the program as JSON text, and users may write one that way too."""
    try:
        return json.loads(value) if isinstance(value, str) and value.lstrip().startswith(("[", "{")) else value
    except (ValueError, RecursionError):
        raise ValueError("is text, but not JSON; write it as YAML, without quotes") from None


def _not_empty(values: tuple[str, ...]) -> tuple[str, ...]:
    if "" in values:
        raise ValueError("lists an empty text; remove it")
    return values


_Json = BeforeValidator(_from_json)
_Texts = Annotated[tuple[Text, ...], AfterValidator(_not_empty), _Json]
_Url = Annotated[str, PlainValidator(_url)]
_Proxy = Annotated[str, PlainValidator(_proxy)]
_Count = Annotated[int, PlainValidator(whole_number(0, 1_000_000))]
_AccountId = Annotated[str, PlainValidator(matching("[0-9]{12}", "must be an account's 12 digits, in quotes"))]
_RoleArn = Annotated[
    str,
    PlainValidator(
        matching(
            r"arn:aws[a-z-]*:iam::[0-9]{12}:role/\S+",
            "must be a role's ARN, such as arn:aws:iam::111122223333:role/ops",
        )
    ),
]
_SessionName = Annotated[
    str, PlainValidator(matching(r"[\w+=,.@-]{2,64}", "must be 2 to 64 letters, digits and _ + = , . @ -"))
]


class _RoleSession(Model):
    role_arn: _RoleArn
    session_name: _SessionName | None = None
    duration: Annotated[str, PlainValidator(_duration)] | None = None
    policy: Annotated[str, PlainValidator(_policy)] | None = None
    policy_arns: _Texts = ()


class AssumedRole(_RoleSession):
    refused = {"durationSeconds": "is gone from pulumi-aws; write duration instead, as in 1h"}

    external_id: Text | None = None
    source_identity: _SessionName | None = None
    tags: dict[Text, Text] = {}
    transitive_tag_keys: _Texts = ()


class WebIdentity(_RoleSession):
    refused = dict.fromkeys(
        ("webIdentityToken", "web_identity_token"),
        f"{_IS_A_CREDENTIAL}name a file that holds it in webIdentityTokenFile",
    )

    web_identity_token_file: Text


class DefaultTags(Model):
    tags: dict[Text, Text] = {}

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return "is one level too high; write aws:defaultTags: {tags: {KEY: VALUE}}"


class IgnoredTags(Model):
    keys: _Texts = ()
    key_prefixes: _Texts = ()

    def covers(self, key: str) -> bool:
        return key in self.keys or key.startswith(self.key_prefixes)


class ProviderSettings(Model):
    """Each field has the name of the argument of `pulumi_aws.Provider` that it stands for."""

    refused = {
        **dict.fromkeys(
            ("accessKey", "secretKey", "token"),
            f"{_IS_A_CREDENTIAL}name a profile in aws:profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY "
            "in the environment",
        ),
        "assumeRole": "is gone from pulumi-aws; write a list instead, as in aws:assumeRoles: [{roleArn: ARN}]",
        "sharedCredentialsFile": "is gone from pulumi-aws; write aws:sharedCredentialsFiles: [FILE] instead",
        "skipGetEc2Platforms": "is gone from pulumi-aws; remove it",
    }

    # The ledger applies these itself, and does not pass them on.
    region: Region | None = None
    allowed_account_ids: Annotated[tuple[_AccountId, ...], _Json] = ()
    forbidden_account_ids: Annotated[tuple[_AccountId, ...], _Json] = ()
    default_tags: Annotated[DefaultTags, _Json] = DefaultTags()
    ignore_tags: Annotated[IgnoredTags, _Json] = IgnoredTags()

    # These decide who calls AWS, and by which route. Both the AWS provider and our plugin follow them.
    profile: Text | None = None
    shared_config_files: _Texts = ()
    shared_credentials_files: _Texts = ()
    assume_role_with_web_identity: Annotated[WebIdentity | None, _Json] = None
    assume_roles: Annotated[tuple[AssumedRole, ...], _Json] = ()
    sts_region: Region | None = None
    endpoints: Annotated[tuple[dict[Text, _Url], ...], _Json] = ()
    use_fips_endpoint: Flag | None = None
    use_dualstack_endpoint: Flag | None = None
    custom_ca_bundle: Text | None = None
    insecure: Flag | None = None
    http_proxy: _Proxy | None = None
    https_proxy: _Proxy | None = None
    no_proxy: Text | None = None
    skip_metadata_api_check: Flag | None = None
    ec2_metadata_service_endpoint: _Url | None = None
    ec2_metadata_service_endpoint_mode: Literal["IPv4", "IPv6"] | None = None

    # These concern only the AWS provider.
    max_retries: _Count | None = None
    retry_mode: Literal["standard", "adaptive"] | None = None
    token_bucket_rate_limiter_capacity: _Count | None = None
    skip_credentials_validation: Flag | None = None
    skip_region_validation: Flag | None = None
    skip_requesting_account_id: Flag | None = None
    s3_use_path_style: Flag | None = None
    s3_us_east1_regional_endpoint: Literal["legacy", "regional"] | None = None
    tag_policy_compliance: Literal["error", "warning", "disabled"] | None = None
    user_agents: _Texts = ()

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if re.search(r"[.\[]", key):
            return "would be ignored; remove it, and set it again with `pulumi config set --path`"
        if key in cls.refused or cls._closest_key(key):
            return super().explain_unknown(key)
        return "is not a setting of pulumi-aws that Clusterwright knows; remove it"

    @property
    def role_account(self) -> str | None:
        """The account of the role that is assumed last, if there is one."""
        last = self.assume_roles[-1] if self.assume_roles else self.assume_role_with_web_identity
        return last.role_arn.split(":")[4] if last else None

"""STS's checks of a web identity token, which moto does not read at all."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

import jwt
from moto.backends import get_backend

from clusterwright_sandbox.aws.call import Call, Refusal
from clusterwright_sandbox.aws.enforcement import authorize
from clusterwright_sandbox.aws.iam.language import Request, applying, listed
from clusterwright_sandbox.aws.s3.buckets import bucket_called

_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "ES") for bits in (256, 384, 512)]


def check_token(call: Call) -> None:
    """A role that IAM does not have takes any text that is not a JWT, as it takes any other caller."""
    token, arn = call.get("WebIdentityToken").strip(), call.get("RoleArn")
    accounts: Any = get_backend("iam")
    iam = accounts[arn.split(":")[4]]["aws"]
    role = next((role for role in iam.roles.values() if role.arn == arn), None)
    try:
        issuer = str(jwt.decode(token, options={"verify_signature": False}).get("iss"))
    except jwt.DecodeError:
        if role is None:
            return
        raise _invalid("The ID Token provided is not a valid JWT.") from None
    provider = next((found for found in iam.open_id_providers.values() if f"https://{found.url}" == issuer), None)
    if provider is None:
        raise _invalid(f"No OpenIDConnect provider found in your account for {issuer}")
    claims = _verified(token, issuer, provider.client_id_list)
    context = {f"{provider.url}:{claim}": claims[claim] for claim in ("aud", "sub")}
    request = Request(call.action, arn, {**context, "sts:RoleSessionName": call.get("RoleSessionName")})

    trust = [json.loads(role.assume_role_policy_document)] if role else []

    def says(effect: str) -> bool:
        principals = (statement.get("Principal") for statement in applying(trust, effect, request))
        return any(named == "*" or provider.arn in listed(named.get("Federated")) for named in principals if named)

    if says("Deny") or not says("Allow"):
        raise Refusal("AccessDenied", f"Not authorized to perform {call.action}", 403)


def _verified(token: str, issuer: str, audiences: list[str]) -> dict[str, Any]:
    try:
        discovery = json.loads(_fetched(f"{issuer}/.well-known/openid-configuration"))
        if discovery["issuer"] != issuer:
            raise ValueError(issuer)
        key = jwt.PyJWKSet.from_json(_fetched(discovery["jwks_uri"]))[jwt.get_unverified_header(token)["kid"]]
    except (Refusal, ValueError, LookupError, TypeError, jwt.PyJWTError):
        raise _invalid("Couldn't retrieve verification key from your identity provider") from None
    try:
        return jwt.decode(token, key.key, _ALGORITHMS, {"require": ["exp", "sub"]}, audience=audiences)
    except jwt.ExpiredSignatureError:
        raise Refusal("ExpiredTokenException", "Token expired") from None
    except jwt.InvalidAudienceError:
        raise _invalid("Incorrect token audience") from None
    except jwt.PyJWTError as error:
        raise _invalid(f"The token is not valid: {error}") from None


def _fetched(url: str) -> str:
    """Reads a URL as anyone on the internet would. Here a host that is not S3's is the bucket that has its name."""
    parts = urlsplit(url)
    of_s3 = re.fullmatch(r"(.+)\.s3\.([a-z0-9-]+)\.amazonaws\.com", parts.netloc)
    name, key = of_s3[1] if of_s3 else parts.netloc, parts.path[1:]
    authorize(Call("s3", "GetObject", {"Bucket": name, "Key": key}, "us-east-1", ""), None)
    bucket = bucket_called(name)
    if parts.scheme != "https" or (of_s3 and of_s3[2] != bucket.region_name):
        raise ValueError(url)
    return str(bucket.keys[key].value.decode())


def _invalid(message: str) -> Refusal:
    return Refusal("InvalidIdentityToken", message)

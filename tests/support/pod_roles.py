"""Specs with pod roles, and the tokens of their pods."""

import json
import time

import jwt

from clusterwright.boot.pod_issuer import KEY_SET

ROLE = {"namespace": "shop", "serviceAccount": "web"}
ROLES = {"aws": {"podRoles": {"uploads": ROLE}, "podIssuer": None}}
ACCEPTING = {"aws": {"podRoles": None, "podIssuer": {"acceptOnly": True}}}
NEITHER = {"aws": {"podRoles": None, "podIssuer": None}}
OWN_URL = "https://oidc.example.com/dev"


def token_for(url, private_key, documents, account="shop:web", **claims):
    """Is signed as an API server would sign it."""
    usual = {"iss": url, "sub": f"system:serviceaccount:{account}", "aud": ["sts.amazonaws.com"]}
    (key,) = json.loads(documents[KEY_SET])["keys"]
    return jwt.encode({**usual, "exp": int(time.time()) + 600, **claims}, private_key, "RS256", {"kid": key["kid"]})


def assume(account, arn, token):
    """Returns the session's access key."""
    reply = account.client("sts", "NOBODY").assume_role_with_web_identity(
        RoleArn=arn, RoleSessionName="pod", WebIdentityToken=token
    )
    return reply["Credentials"]["AccessKeyId"]

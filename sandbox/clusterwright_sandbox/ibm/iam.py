"""IAM tokens. Each API key that starts with `sandbox` is a separate account."""

import hashlib
import secrets
import time

import jwt

from clusterwright_sandbox.ibm.routing import Call, routes
from clusterwright_sandbox.ibm.world import Body, Refusal

route = routes("iam", "/iam")

_SIGNING_KEY = secrets.token_bytes(32)
_TOKEN_SECONDS = 3600
# IBM's SDK discards a token ten seconds before it expires, and a busy computer needs time to use it before then.
_SHORTEST_TOKEN_SECONDS = 40


@route("POST /identity/token")
def create_token(call: Call) -> Body:
    key = call.body.get("apikey", "")
    if call.body.get("grant_type") != "urn:ibm:params:oauth:grant-type:apikey" or not key.startswith("sandbox"):
        raise Refusal(400, "Provided API key could not be found.", "BXNIM0415E")
    now, lifetime = int(time.time()), max(int(_TOKEN_SECONDS * call.world.scale), _SHORTEST_TOKEN_SECONDS)
    claims = {"account": {"bss": hashlib.sha256(key.encode()).hexdigest()[:32]}, "iat": now, "exp": now + lifetime}
    token = jwt.encode(claims | {"jti": secrets.token_hex(8)}, _SIGNING_KEY)
    return {"access_token": token, "token_type": "Bearer", "expires_in": lifetime, "expiration": now + lifetime}


def account_of(authorization: str) -> str:
    try:
        return str(jwt.decode(authorization.removeprefix("Bearer "), _SIGNING_KEY, ["HS256"])["account"]["bss"])
    except jwt.InvalidTokenError as error:
        raise Refusal(401, f"The token is not valid: {error}", "not_authenticated") from None

"""Encrypts secrets for a stack that does not exist yet, as Pulumi's passphrase provider would."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from clusterwright_sandbox import PASSPHRASE

_ROUNDS = 1_000_000


def stack_opening(project: str, secrets: Mapping[str, str]) -> str:
    """Returns the lines of a stack file up to its spec. Each secret is where `pulumi config set` would write it."""
    if not secrets:
        return "config:"
    salt = os.urandom(8)
    cipher = AESGCM(hashlib.pbkdf2_hmac("sha256", PASSPHRASE.encode(), salt, _ROUNDS))

    def sealed(text: str) -> str:
        nonce = os.urandom(12)
        return f"v1:{_encoded(nonce)}:{_encoded(cipher.encrypt(nonce, text.encode(), None))}"

    keys = [f"  {json.dumps(f'{project}:{key}')}:\n    secure: {sealed(text)}" for key, text in secrets.items()]
    return "\n".join([f"encryptionsalt: v1:{_encoded(salt)}:{sealed('pulumi')}", "config:", *keys])


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()

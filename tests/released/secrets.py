"""Decrypts the secrets of a captured state, which Pulumi encrypted with the sandbox's passphrase."""

import hashlib
from base64 import b64decode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from clusterwright_sandbox import PASSPHRASE

_ROUNDS = 1_000_000


def decrypted(state):
    """Returns the state as `pulumi stack export --show-secrets` would, so that ids in secrets can be translated."""
    salt = state["deployment"]["secrets_providers"]["state"]["salt"].split(":")[1]
    cipher = AESGCM(hashlib.pbkdf2_hmac("sha256", PASSPHRASE.encode(), b64decode(salt), _ROUNDS))

    def walk(item):
        if isinstance(item, list):
            return [*map(walk, item)]
        if not isinstance(item, dict):
            return item
        rest = {key: walk(inner) for key, inner in item.items() if key != "ciphertext"}
        if "ciphertext" in item:
            _, nonce, data = item["ciphertext"].split(":")
            rest["plaintext"] = cipher.decrypt(b64decode(nonce), b64decode(data), None).decode()
        return rest

    return walk(state)

"""Lets a compressed payload be measured without giving away the secrets in it."""

import base64
import hashlib
import json
import zlib
from collections.abc import Mapping


def stand_ins(secrets: Mapping[str, str]) -> dict[str, str]:
    """Returns, for each secret, unrelated text that compresses to about the same size.

    Compression shortens repeated text. If the real values were measured along with the spec's own text, anyone who may
    start a preview could put guesses in the spec, and learn a secret piece by piece from the size in the error.
    """

    def stand_in(key: str, value: str) -> str:
        size = len(zlib.compress(json.dumps(value).encode(), level=9))
        return base64.b64encode(hashlib.shake_256(key.encode()).digest(size)).decode()

    return {key: stand_in(key, value) for key, value in secrets.items()}

"""Keeps the secrets among a chart's values out of what is printed."""

import base64
import json
from collections.abc import Collection

_SHORTEST_LINE = 8


def without_secrets(text: str, secrets: Collection[str]) -> str:
    """Hides each secret in the forms that a chart or an error usually gives it."""
    forms = {
        form
        for secret in secrets
        for form in (secret, json.dumps(secret)[1:-1], base64.b64encode(secret.encode()).decode(), *_long_lines(secret))
    }
    for form in sorted(filter(None, forms), key=len, reverse=True):
        text = text.replace(form, "[secret]")
    return text


def _long_lines(secret: str) -> list[str]:
    return [line.strip() for line in secret.splitlines() if len(line.strip()) >= _SHORTEST_LINE]

"""Characters that cannot be seen, or that look like a space. They come with text pasted from a web page or a chat."""

import unicodedata

_NAMES = {"\t": "tab", "\r": "carriage return", "\x85": "next line"}


def _is_invisible(character: str) -> bool:
    return character not in " \n" and unicodedata.category(character) in ("Cc", "Cf", "Zs", "Zl", "Zp")


def first_invisible(text: str, *, allowed: str = "") -> str | None:
    found = [character for character in set(text) if character not in allowed and _is_invisible(character)]
    return min(found, key=text.index, default=None)


def named(character: str) -> str:
    name = _NAMES.get(character) or unicodedata.name(character, "control character").lower()
    return f"a {name} (U+{ord(character):04X})"


def made_visible(text: str) -> str:
    return text.translate({ord(c): f"<U+{ord(c):04X}>" for c in set(text) if _is_invisible(c)})


def with_invisible_named(message: str, text: str) -> str:
    """Adds to the message about `text` the invisible character that the text holds, as that is the likely mistake."""
    if (character := first_invisible(text)) and "(U+" not in message:
        return f"{message.rstrip('.')}{'' if message.endswith('?') else '.'} It holds {named(character)}; retype it"
    return message

"""Parses the language of Go's text/template, in which a `valuesTemplate` is written."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_START = re.compile(r"\{\{(-\s)?")
_END = re.compile(r"\s+(-)\}\}|\s*\}\}")
_COMMENT = re.compile(r"\s*/\*.*?\*/", re.DOTALL)
_WORD = re.compile(r'\s*("(?:\\.|[^"\\\n])*"|`[^`]*`|:=|\)(?:\.\w+)*|[(|,=]|-?[0-9]+(?![\w.])|[$.]?[\w.]+|[$.])')
_BLOCKS = ("if", "with", "range")
_DEEPEST = 32


class TemplateError(Exception):
    """The message completes "its valuesTemplate …". It never quotes a value, because that may be secret."""


@dataclass
class Action:
    keyword: str  # if, with or range, or an empty string for an expression
    words: list[str]
    body: list["Node"] = field(default_factory=list)
    otherwise: list["Node"] = field(default_factory=list)


Node = str | Action


def parse(text: str) -> list[Node]:
    nodes, closer = _nodes(_pieces(text), 0)
    if closer:
        raise TemplateError(f"has an {closer[0]} that belongs to nothing")
    return nodes


def literal(word: str) -> str:
    try:
        return word[1:-1] if word.startswith("`") else str(json.loads(word))
    except ValueError:
        raise TemplateError("has an escape that `convert` cannot read") from None


def _pieces(text: str) -> Iterator[str | list[str]]:
    """Yields each stretch of plain text, and the words of each action."""
    position, trims = 0, False
    while start := _START.search(text, position):
        plain = text[position : start.start()]
        plain = plain.lstrip() if trims else plain
        yield plain.rstrip() if start[1] else plain
        position, words = start.end(), []
        if comment := _COMMENT.match(text, position):
            position = comment.end()
        while not (end := _END.match(text, position)):
            if not (word := _WORD.match(text, position)):
                raise TemplateError(f"cannot be read on its line {text.count(chr(10), 0, position) + 1}")
            words.append(word[1])
            position = word.end()
        position, trims = end.end(), bool(end[1])
        if words or not comment:
            yield words
    yield text[position:].lstrip() if trims else text[position:]


def _nodes(pieces: Iterator[str | list[str]], depth: int) -> tuple[list[Node], list[str]]:
    """Returns the nodes up to the next `else` or `end`, and the words of that."""
    nodes: list[Node] = []
    for piece in pieces:
        if isinstance(piece, str):
            nodes.append(piece)
        elif not piece or piece.count("(") > _DEEPEST:
            raise TemplateError("has an action that is empty, or nested too deeply")
        elif piece[0] in ("else", "end"):
            return nodes, piece
        elif piece[0] in ("define", "template", "block", "break", "continue"):
            raise TemplateError(f"uses {piece[0]}, which `convert` does not know")
        else:
            nodes.append(_block(piece, pieces, depth + 1) if piece[0] in _BLOCKS else Action("", piece))
    return nodes, []


def _block(words: list[str], pieces: Iterator[str | list[str]], depth: int) -> Action:
    if depth > _DEEPEST:
        raise TemplateError("is nested too deeply")
    body, closer = _nodes(pieces, depth)
    otherwise: list[Node] = []
    if closer[:2] in (["else", "if"], ["else", "with"]):
        return Action(words[0], words[1:], body, [_block(closer[1:], pieces, depth + 1)])
    if closer == ["else"]:
        otherwise, closer = _nodes(pieces, depth)
    if closer != ["end"]:
        raise TemplateError(f"lacks the end of one {words[0]}")
    return Action(words[0], words[1:], body, otherwise)

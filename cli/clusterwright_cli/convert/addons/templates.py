"""Renders a `valuesTemplate`, and leaves a marker for each value that cannot be known."""

import re
from collections import ChainMap
from functools import reduce
from typing import Any

from clusterwright.spec.yaml_text import LARGEST_FILE
from clusterwright_cli.convert.addons.template_functions import Partial, Unknown, call, member, printed
from clusterwright_cli.convert.addons.template_syntax import Action, Node, TemplateError, literal, parse

MARKER = re.compile("unknown-to-convert-[0-9]+-")  # YAML reads it as text, with or without quotes.
_MOST_STEPS = 200_000
_CONSTANTS = {"true": True, "false": False, "nil": None}
_Scope = ChainMap[str, Any]  # the variables, and the dot
_CANNOT_BE_READ = "has an action that cannot be read"


def render(template: str, facts: Partial) -> tuple[str, dict[str, str]]:
    """Returns the text, and what each marker in it stands for. Raises TemplateError."""
    rendering = _Rendering()
    rendering.run(parse(template), ChainMap({".": facts, "$": facts}))
    return "".join(rendering.parts), rendering.unknowns


class _Rendering:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.unknowns: dict[str, str] = {}
        self._steps = self._size = 0

    def run(self, nodes: list[Node], scope: _Scope) -> None:
        for node in nodes:
            self._steps += 1
            if self._steps > _MOST_STEPS or self._size > LARGEST_FILE:
                raise TemplateError("makes too much text")
            if isinstance(node, str):
                self._write(node)
            elif node.keyword:
                self._block(node, scope.new_child())
            elif node.words[1:2] in ([":="], ["="]):
                name, is_new = node.words[0], node.words[1] == ":="
                owner = next((level for level in scope.maps if is_new or name in level), scope)
                owner[name] = _pipeline(node.words[2:], scope)
            else:
                self._print(_pipeline(node.words, scope))

    def _write(self, text: str) -> None:
        self.parts.append(text)
        self._size += len(text)

    def _print(self, value: Any) -> None:
        try:
            self._write(printed(value))
        except TypeError:
            marker = f"unknown-to-convert-{len(self.unknowns)}-"
            self.unknowns[marker] = value.what if isinstance(value, Unknown) else "a map, or a label that is not set"
            self._write(marker)

    def _block(self, action: Action, scope: _Scope) -> None:
        start = action.words.index(":=") + 1 if ":=" in action.words else 0
        names, value = action.words[:start][:-1:2], _pipeline(action.words[start:], scope)
        if isinstance(value, Unknown):
            raise TemplateError(f"depends on {value.what}, which `convert` cannot work out")
        if action.keyword == "range" and (isinstance(value, Partial) or not isinstance(value, list | dict | None)):
            raise TemplateError("has a range over something whose entries `convert` does not know")
        scope.update(dict.fromkeys(names, value))
        if not value:
            self.run(action.otherwise, scope)
        elif action.keyword == "range":
            for key, item in sorted(value.items()) if isinstance(value, dict) else enumerate(value):
                declared = dict(zip(reversed(names), (item, key), strict=False))
                self.run(action.body, scope.new_child({".": item, **declared}))
        else:
            self.run(action.body, scope.new_child({".": value} if action.keyword == "with" else {}))


def _pipeline(words: list[str], scope: _Scope) -> Any:
    value, closer = _commands(rest := words[::-1], scope)
    if closer or rest:
        raise TemplateError(_CANNOT_BE_READ)
    return value


def _commands(rest: list[str], scope: _Scope) -> tuple[Any, str]:
    """Pops words off `rest` up to a closing bracket. Returns their value, and that bracket with its fields."""
    piped: list[Any] = []
    while True:
        is_call = bool(rest) and rest[-1].isidentifier() and rest[-1] not in _CONSTANTS
        function, arguments = rest.pop() if is_call else "", []
        while rest and not rest[-1].startswith(("|", ")")):
            arguments.append(_operand(rest, scope))
        if not function and (len(arguments) != 1 or piped):
            raise TemplateError(_CANNOT_BE_READ)
        piped = [call(function, [*arguments, *piped]) if function else arguments[0]]
        if (after := rest.pop() if rest else "") != "|":
            return piped[0], after


def _operand(rest: list[str], scope: _Scope) -> Any:
    word = rest.pop()
    if word == "(":
        value, closer = _commands(rest, scope)
        if not closer:
            raise TemplateError(_CANNOT_BE_READ)
        return reduce(member, closer.split(".")[1:], value)
    if word[0] in '"`':
        return literal(word)
    if re.fullmatch("-?(0|[1-9][0-9]{0,17})", word):
        return int(word)
    if word.isidentifier():
        return _CONSTANTS[word] if word in _CONSTANTS else call(word, [])
    start, *fields = word.split(".")
    if (start or ".") not in scope:
        raise TemplateError(_CANNOT_BE_READ)
    value = reduce(member, filter(None, fields), scope[start or "."])
    return Unknown(word) if isinstance(value, Unknown) and fields else value

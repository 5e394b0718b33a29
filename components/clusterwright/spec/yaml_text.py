"""Reads YAML the way Go programs such as the Pulumi engine do, with limits on size and depth."""

import codecs
import math
import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NoReturn, cast

import yaml
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import BaseResolver

from clusterwright.spec.invisible import first_invisible, named
from clusterwright.spec.problems import Problem, SpecError
from clusterwright.spec.yaml_scalars import Respelt, as_engine_reads, as_text, engines_value

LARGEST_FILE = 4 * 1024 * 1024
MOST_VALUES = 1_000_000  # counts keys as well as values, after aliases are expanded
DEEPEST = 64
# Long text counts as several values, so that aliases cannot multiply one long string without limit.
_CHARACTERS_PER_VALUE = 100
_TOO_DEEP = f"is nested more than {DEEPEST} levels deep; check its brackets and indentation"
_SECOND_DOCUMENT = (
    "begins a second document, which Pulumi would ignore; remove the line. "
    "If these are Cluster API manifests, use `clusterwright convert`"
)
_UNQUOTED, _MERGE = "a scalar without quotes", "tag:yaml.org,2002:merge"
# Go's parser is a port of libyaml. PyYAML's own parser differs more from it, and refuses a tab at the end of a line.
_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BOOLEANS_OF_YAML_1_1 = {
    spelling: value
    for value, words in ((True, ("y", "yes", "on")), (False, ("n", "no", "off")))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")


class _Loader(Composer, SafeConstructor, BaseResolver):
    """Keeps each number and date as text, exactly as it was written."""

    def __init__(self, text: str) -> None:
        for base in (Composer, SafeConstructor, BaseResolver):
            base.__init__(self)
        parser: Any = _Parser(text)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        self._depth = 0
        # Holds each node's number of values and its depth, with aliases expanded.
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def read(self) -> object:
        node = self.get_node() if self.check_node() else None
        while self.check_node():  # An empty document, as after a closing ---, is harmless.
            start, extra = self.peek_event(), self.get_node()
            if extra and extra.value != "":
                raise _refusal(start, _SECOND_DOCUMENT)
        return node and self.construct_document(node)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            return _MERGE if value == "<<" else _UNQUOTED
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Enforces the limits while reading, so that a file that exceeds them is refused at once."""
        event = self.peek_event()
        self._depth += 1
        if self._depth > DEEPEST:
            raise _refusal(event, _TOO_DEEP)
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)  # An anchor's name may be used again.
        node = super().compose_node(parent, index)
        assert node
        self._depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self._extents[node] = self._extent_of(node)
        elif node not in self._extents:
            raise _refusal(event, f"*{event.anchor} is inside its own anchor, and so has no end; move it out")
        values, depth = self._extents[node]
        if max(values, len(self._extents)) > MOST_VALUES:
            raise _refusal(event, f"with its aliases, this expands to more than {MOST_VALUES} values; write less")
        if self._depth + depth > DEEPEST:
            raise _refusal(event, _TOO_DEEP)
        return node

    def _extent_of(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1 + len(node.value) // _CHARACTERS_PER_VALUE, 1
        if isinstance(node, yaml.MappingNode):
            self.check_keys(node)
        children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents[child] for child in children]
        return 1 + sum(values for values, _ in extents), 1 + max((depth for _, depth in extents), default=0)

    def check_keys(self, mapping: yaml.MappingNode) -> None:
        _check_keys(mapping)

    def construct_unquoted(self, node: yaml.ScalarNode) -> object:
        value = engines_value(node.value)
        return value if value is None or isinstance(value, bool) else node.value

    def construct_undefined(self, node: yaml.Node) -> NoReturn:
        raise _refusal(node, "YAML takes a word that begins with ! for a tag, and drops it; put the value in quotes")


class _StackLoader(_Loader):
    """Types each scalar as the engine does, and refuses what libyaml reads but the engine cannot."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._lines = _LINE_BREAK.split(text) if "\\/" in text else []

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()
        if isinstance(event, yaml.ScalarEvent):
            if not event.style and "?" in event.value and getattr(parent, "flow_style", False):
                raise _refusal(event, "Pulumi cannot read a ? between brackets; put the value in quotes")
            if event.style == '"' and self._lines and "\\/" in self._source_of(event).replace("\\\\", ""):
                raise _refusal(event, "Pulumi cannot read \\/ between double quotes; write / alone")
        return super().compose_node(parent, index)

    def _source_of(self, event: Any) -> str:
        start, end = event.start_mark, event.end_mark
        if start.line == end.line:
            return str(self._lines[start.line][start.column : end.column])
        first, *middle, last = self._lines[start.line : end.line + 1]
        return "\n".join([first[start.column :], *middle, last[: end.column]])

    def construct_unquoted(self, node: yaml.ScalarNode) -> object:
        value = engines_value(node.value)
        if isinstance(value, float) and not math.isfinite(value):
            raise _refusal(node, f"YAML reads {node.value} as a number that Pulumi cannot store; put it in quotes")
        is_intact = value is None or as_text(value) == node.value
        return value if is_intact else Respelt(node.value, value, node.start_mark.line + 1)


class _ObjectsLoader(_Loader):
    """Reads every document of a file as kubectl does, for which `yes` is true and a repeated key is no error."""

    def read(self) -> object:
        return [self.construct_document(self.get_node()) for _ in iter(self.check_node, False)]

    def check_keys(self, mapping: yaml.MappingNode) -> None:
        for key, _ in mapping.value:
            if isinstance(key, yaml.ScalarNode) and (character := first_invisible(key.value)):
                raise _refusal(key, f"a key holds {named(character)}; remove it, or type an ordinary space")

    def construct_unquoted(self, node: yaml.ScalarNode) -> object:
        if node.value in _BOOLEANS_OF_YAML_1_1:
            return _BOOLEANS_OF_YAML_1_1[node.value]
        value = engines_value(node.value)
        is_text = isinstance(value, str) or (isinstance(value, float) and not math.isfinite(value))
        return node.value if is_text else value


for _loader in (_Loader, _StackLoader, _ObjectsLoader):
    _loader.add_constructor(_UNQUOTED, _loader.construct_unquoted)  # type: ignore[type-var]
    _loader.add_constructor(_MERGE, _loader.construct_yaml_str)  # type: ignore[type-var]
    _loader.add_constructor(None, _loader.construct_undefined)  # type: ignore[type-var]


def _refusal(node: yaml.Node | yaml.Event, message: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=message, problem_mark=node.start_mark)  # type: ignore[arg-type]


def _check_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            # A line that is indented with no-break spaces is a key of an outer map, where it may be ignored.
            if not key.value.isprintable() and (character := first_invisible(key.value)):
                raise _refusal(key, f"a key holds {named(character)}; remove it, or type an ordinary space")
            if key.value in lines:
                raise _refusal(key, f"{key.value} is already set on line {lines[key.value]}; keep one")
            lines[key.value] = key.start_mark.line + 1


def _refuse_too_many_values(text: str) -> None:
    """Counts the values with the parser alone, which is many times faster than the loader.

    Any other mistake is ignored here, because the loader reports it.
    """
    values = depth = 0
    with suppress(yaml.reader.ReaderError, yaml.scanner.ScannerError, yaml.parser.ParserError):
        for event in yaml.parse(text, _Parser):
            values += isinstance(event, yaml.NodeEvent)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST:
                return
            if values > MOST_VALUES:
                raise _refusal(event, f"has more than {MOST_VALUES} keys and values; write less")


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise SpecError([Problem(str(path), f"cannot be read: {error.strerror}")]) from None
    if len(content) > LARGEST_FILE:
        raise SpecError([Problem(str(path), f"is larger than {LARGEST_FILE // 1024**2} MiB; is it the right file?")])
    return content


def decoded(content: bytes, where: str) -> str:
    """Returns the text of a file in either encoding that YAML allows. Windows PowerShell's `>` writes UTF-16."""
    try:
        return content.decode("utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SpecError([Problem(f"{where}, line {line}", "is not text that YAML allows; save it as UTF-8")]) from None


def load_yaml(content: bytes, where: str) -> object:
    """Returns a stack file as the engine hands it to the program."""
    return as_engine_reads(load_as_written(content, where))


def load_as_written(content: bytes, where: str) -> object:
    """Returns a stack file with a `Respelt` in place of each scalar whose spelling the engine changes."""
    return _load(_StackLoader, decoded(content, where), where, 1)


def load_manifest(text: str, where: str, first_line: int) -> object:
    """Keeps numbers as text, so that a serial number such as 1234E5 is not changed."""
    return _load(_Loader, text, where, first_line)


def load_objects(text: str, where: str) -> list[Any]:
    """Returns every document of a manifest that is to be applied to a cluster."""
    return cast(list[Any], _load(_ObjectsLoader, text, where, 1))


def _load(loader: type[_Loader], text: str, where: str, first_line: int) -> object:
    try:
        if len(text) > MOST_VALUES and yaml.__with_libyaml__:
            _refuse_too_many_values(text)
        try:
            return loader(text).read()
        except yaml.scanner.ScannerError:
            return loader(_without_tabs_between_comments(text)).read()
    except yaml.MarkedYAMLError as error:
        where += f", line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        message = f"{error.problem}" + (f" ({error.context})" if error.context else "")
        if error.problem == "exceeded maximum nesting depth":  # The parser looks ahead, and has a limit of its own.
            message = _TOO_DEEP
        elif isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError):
            message += _invisible_cause(text, error, first_line)
    except yaml.reader.ReaderError as error:
        character = chr(error.character)
        where += f", line {text.count(chr(10), 0, text.find(character)) + first_line}"
        message = f"holds {named(character)}, which YAML does not allow; remove it, and save the file as UTF-8"
    except (ValueError, LookupError, AttributeError):  # PyYAML raises these for a value that does not fit its tag.
        message = "holds a value that cannot be read; check its numbers and its !!tags"
    raise SpecError([Problem(where, message)])


def _without_tabs_between_comments(text: str) -> str:
    """Go reads a run of comment lines as one comment, so it lets a tab indent all but the first. libyaml does not."""
    lines, last_comment = text.split("\n"), None
    for index, line in enumerate(lines):
        if line.lstrip(" \t").startswith("#"):
            if last_comment is not None:
                run = slice(last_comment + 1, index + 1)
                lines[run] = [re.sub(r"^[ \t]+", lambda blanks: " " * len(blanks[0]), own) for own in lines[run]]
            last_comment = index
        elif line.strip():
            last_comment = None
    return "\n".join(lines)


def _invisible_cause(text: str, error: yaml.MarkedYAMLError, first_line: int) -> str:
    """Names the invisible character that is nearest above a syntax error. The parser may notice one only later."""
    lines = _LINE_BREAK.split(text)[: error.problem_mark.line + 1] if error.problem_mark else []
    for index, line in reversed(list(enumerate(lines))):
        is_at_fault = index == len(lines) - 1 and "\t" in line[: len(line) - len(line.lstrip(" \t-"))]
        if character := "\t" if is_at_fault else first_invisible(line, allowed="\t"):
            return f"; line {index + first_line} has {named(character)}, so remove it or type ordinary spaces"
    if found := re.search("[\x85\u2028\u2029]", text):
        line_number = text.count("\n", 0, found.start()) + first_line
        return f"; line {line_number} has {named(found[0])}, which YAML takes for the end of a line, so remove it"
    return ""

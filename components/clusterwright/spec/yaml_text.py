"""Reads YAML the way Go programs such as the Pulumi engine do, with limits on size and depth."""

import re
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import yaml

from clusterwright.spec.problems import Problem, SpecError

LARGEST_FILE = 4 * 1024 * 1024
MOST_VALUES = 1_000_000  # counts keys as well as values, after aliases are expanded
DEEPEST = 64
# Long text counts as several values, so that aliases cannot multiply one long string without limit.
_CHARACTERS_PER_VALUE = 100
_TOO_DEEP = f"is nested more than {DEEPEST} levels deep; check its brackets and indentation"


class _EngineLoader(yaml.SafeLoader):
    """Follows Go's YAML rules, not PyYAML's: `no`, `1:30` and dates stay text, and `1e3` is a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, content: bytes | str) -> None:
        super().__init__(content)
        self._depth = 0
        # Holds each node's number of values and its depth, with aliases expanded.
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Enforces the limits while reading, so that a file that exceeds them is refused at once."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        self._depth += 1
        if self._depth > DEEPEST:
            raise _refusal(event, _TOO_DEEP)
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
            _refuse_duplicate_keys(node)
        children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        extents = [self._extents[child] for child in children]
        return 1 + sum(values for values, _ in extents), 1 + max((depth for _, depth in extents), default=0)

    def construct_yaml_int(self, node: yaml.ScalarNode) -> int:
        if re.match("[-+]?0[0-9_]", node.value):
            cause = f"YAML reads {node.value} as a number and drops its zero, and may take it for octal"
            raise _refusal(node, f"{cause}; remove the zero, or put it in quotes if it is text")
        number = int(node.value.replace("_", ""), 0)
        if str(number) != node.value:
            cause = f"YAML reads {node.value} as the number {number}"
            raise _refusal(node, f"{cause}; write that, or put it in quotes if it is text")
        return number


class _SpellingLoader(_EngineLoader):
    """Loads each number as text, exactly as it was written."""

    def construct_spelling(self, node: yaml.ScalarNode) -> str:
        return self.construct_yaml_str(node)


def _refusal(node: yaml.Node | yaml.Event, message: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=message, problem_mark=node.start_mark)  # type: ignore[arg-type]


def _refuse_duplicate_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in lines:
                raise _refusal(key, f"{key.value} is already set on line {lines[key.value]}; keep one")
            lines[key.value] = key.start_mark.line + 1


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?([0-9][0-9_]*|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+)",
    "float": r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _EngineLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)
_EngineLoader.add_constructor("tag:yaml.org,2002:int", _EngineLoader.construct_yaml_int)
for _tag in ("int", "float"):
    _SpellingLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _SpellingLoader.construct_spelling)


def _refuse_too_many_values(content: bytes | str) -> None:
    """Counts the values with libyaml, which is many times faster than the loader.

    Any other mistake is ignored here, because the loader reports it.
    """
    values = depth = 0
    with suppress(yaml.reader.ReaderError, yaml.scanner.ScannerError, yaml.parser.ParserError):
        for event in yaml.parse(content, yaml.CSafeLoader):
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


def load_yaml(content: bytes | str, where: str, first_line: int = 1, *, numbers_as_text: bool = False) -> object:
    try:
        if len(content) > MOST_VALUES and yaml.__with_libyaml__:
            _refuse_too_many_values(content)
        return yaml.load(content, _SpellingLoader if numbers_as_text else _EngineLoader)
    except yaml.MarkedYAMLError as error:
        where += f", line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        message = f"{error.problem}" + (f" ({error.context})" if error.context else "")
        if error.problem == "but found another document":
            message = "begins a second document; if these are Cluster API manifests, use `clusterwright convert`"
        text = content if isinstance(content, str) else content.decode(errors="replace")
        if (position := text.find("\N{NO-BREAK SPACE}")) >= 0:  # It looks like an ordinary space.
            line = text.count("\n", 0, position) + first_line
            message += f"; line {line} has a no-break space, so replace it with an ordinary space"
    except yaml.YAMLError:
        message = "is not text that YAML allows; save it as UTF-8 without control characters"
    except (ValueError, LookupError, AttributeError):  # PyYAML raises these for a value that does not fit its tag.
        message = "holds a value that cannot be read; check its numbers and its !!tags"
    raise SpecError([Problem(where, message)])

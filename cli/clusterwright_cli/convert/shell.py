"""Reads just enough of a shell command to tell what it makes, and which other commands it belongs with."""

import re
from collections.abc import Iterator, Sequence

# Matches where the name of a command can begin.
COMMAND_START = r"(?:^|[;&|({`!\n])[ \t]*(?:(?:then|do|else|if|while|until|sudo|exec)[ \t]+)*"
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#.*|\{\{.*?\}\}""")
_KEYWORDS = re.compile(r"(?:^|[;&|({\n])[ \t]*((?:(?:then|do|else|if|case)(?:\s+|$))+)")
_OPENING_BRACE = re.compile(r"(?<![^\s)])\{(?=\s|$)")
_CLOSES = re.compile(r"(?:^|[;&\n])[ \t]*(?:fi|esac|done|\})(?![\w-])")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_]\w*)""")
_PATH = r"""[ \t]*["']?(/[^\s"';&|)<>]+)"""
_OVERWRITES = re.compile(rf"(?:(?<!>)>(?!>)|\btee[ \t]|[ \t](?:-[a-zA-Z]*[oO]|--output)[ \t]){_PATH}")
_APPENDS = re.compile(rf"(?:>>|\btee[ \t]+(?:-a|--append)[ \t]){_PATH}")
_COPIES = re.compile(
    rf"{COMMAND_START}(?:cp|mv|ln|install|touch)[ \t][^;&|\n>]{{0,400}}?"
    r"(?<=[ \t])(/[^\s;&|]*[^\s;&|/])(?=\s*(?:$|[;&|\n]))"
)
_ASSIGNS = re.compile(rf"{COMMAND_START}(?:export[ \t]+|readonly[ \t]+)?([A-Za-z_]\w*)=")


def overwritten_by(command: str) -> set[str]:
    return {*_OVERWRITES.findall(command), *_COPIES.findall(command)}


def appended_by(command: str) -> set[str]:
    return set(_APPENDS.findall(command))


def assigned_by(command: str) -> set[str]:
    return set(_ASSIGNS.findall(command))


def without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", text)


def statements(commands: Sequence[str]) -> Iterator[slice]:
    """Yields each run of commands that forms one statement. The commands become the lines of one script.

    So an `if` may be in one, and its `fi` in another.
    """
    start, depth, terminator = 0, 0, ""
    for index, command in enumerate(commands):
        code = []
        for line in command.split("\n"):
            if terminator:
                terminator = "" if line.strip() == terminator else terminator
            else:
                code.append(line)
                terminator = found[1] if (found := _HERE_DOCUMENT.search(line)) else ""
        bare = _QUOTED.sub("_", "\n".join(code))
        depth += sum(word in ("if", "case", "do") for word in " ".join(_KEYWORDS.findall(bare)).split())
        depth += len(_OPENING_BRACE.findall(bare)) - len(_CLOSES.findall(bare))
        is_continued = bare.rstrip().endswith(("\\", "|", "&&")) or re.match(
            r"\s*(for|while|until)\s(?!(?s:.*)\bdo\b)", bare
        )
        if (depth <= 0 and not terminator and not is_continued) or index == len(commands) - 1:
            yield slice(start, index + 1)
            start, depth = index + 1, 0

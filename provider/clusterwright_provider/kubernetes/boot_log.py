"""Reads a machine's console for what `bootstrap.sh` and `fetch_payload.py` have printed there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from clusterwright.layout.names import printable

_MOST_LINES, _LONGEST_LINE = 30, 400
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# On a real console, the journal puts this before each line of cloud-init's.
_PREFIX = re.compile(r"^.*?\[ *\d+\.\d+\] cloud-init\[\d+\]: ?")
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|(?=clusterwright: )|\Z)", re.DOTALL
)
_STEP, _COMMAND = "clusterwright: step ", "clusterwright: the failing command is "
_NO_PAYLOAD = "clusterwright: waiting for the boot payload "


@dataclass(frozen=True)
class FailedBoot:
    is_founder: bool
    step: str
    status: str
    command: str  # for a command of the user's. It is cut short where it could hold a secret
    output: list[str]  # what the step printed


def failed_boot(console: str, machine_id: str) -> FailedBoot | None:
    """Returns nothing if a later step shows that somebody has run the boot again."""
    marker = re.compile(rf"clusterwright: {re.escape(machine_id)} failed to boot: (\w+) ([\w-]+) (-?\d+)$")
    lines = _lines(console)
    start = max((index + 1 for index, line in enumerate(lines) if _STEP in line), default=0)
    for end in range(start, len(lines)):
        if found := marker.search(lines[end]):
            output, command = lines[start:end], ""
            for index, line in enumerate(output):
                if _COMMAND in line:
                    output[index], _, command = line.rpartition(_COMMAND)
            return FailedBoot(found[1] == "init", found[2], found[3], command, [*filter(None, output)])
    return None


def missing_payload(console: str) -> str:
    """Returns the error of the last attempt, in brackets, if the machine is still asking for its boot payload."""
    last = next((line for line in reversed(_lines(console)) if "clusterwright: " in line), "")
    return last.partition(_NO_PAYLOAD)[2]


def end_of_console(console: str) -> str:
    return quoted(_lines(console))


def quoted(lines: Iterable[str]) -> str:
    """Returns the last lines, marked as a machine's own text."""
    shown = [line for line in lines if line.strip()][-_MOST_LINES:]
    return "\n".join("  | " + printable(line.expandtabs())[:_LONGEST_LINE] for line in shown)


def _lines(console: str) -> list[str]:
    text = _PRIVATE_KEY.sub("[a private key]", _ESCAPE.sub("", console))
    lines = (_PREFIX.sub("", line).rstrip() for line in text.splitlines())
    return [line for line in lines if line]

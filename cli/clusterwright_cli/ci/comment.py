"""The comment that a preview leaves on a pull request. All of Pulumi's output stays inside code blocks."""

import re
from collections.abc import Sequence
from itertools import takewhile

from clusterwright.changes.summary.text import summaries_in
from clusterwright_cli.markdown_report import section, verbatim

# In characters, fences included. GitHub refuses a comment of over 65,536.
_SUMMARY_ROOM, _WARNINGS_ROOM, _OUTPUT_ROOM = 30_000, 8_000, 25_000
_CUT = "(There is more in the job's log.)"
_UNEXPLAINED = "Pulumi has changes that the summary cannot describe. They may be destructive: read its output below."


def marker_of(stack: str) -> str:
    return f"<!-- clusterwright preview of {stack} -->"


def comment_of(stack: str, commit: str, output: str) -> list[str]:
    """`output` is that of a `pulumi preview` in its default view, which ends with its messages and its counts.

    It names the commit, because it stays in place when a later one gets no preview.
    """
    lines = output.splitlines()
    messages = lines[lines.index("Diagnostics:") :] if "Diagnostics:" in lines else []
    summary = summaries_in(messages)
    warnings = [*dict.fromkeys(line.strip() for line in messages if line.lstrip().startswith("warning: "))]
    ending = reversed([*takewhile(lambda line: line != "Resources:", reversed(lines))]) if "Resources:" in lines else ()
    # Pulumi's notice of a newer version may follow the counts.
    counts = ", ".join(line.strip() for line in takewhile(lambda line: line.startswith(" "), ending))
    is_empty = re.fullmatch("[0-9]+ unchanged", counts)
    return [
        f"## Preview of `{stack}` at {commit}",
        "",
        *verbatim(_fitting(summary or ["Nothing changes." if is_empty else _UNEXPLAINED], _SUMMARY_ROOM)),
        *section("Warnings", _fitting(warnings, _WARNINGS_ROOM)),
        "",
        *verbatim(_fitting([f"Resources: {counts}"], 1000)),
        "",
        "<details><summary>Pulumi's output</summary>",
        "",
        *verbatim(_fitting(lines, _OUTPUT_ROOM)),
        "",
        "</details>",
    ]


def _fitting(lines: Sequence[str], room: int) -> list[str]:
    """Counts each backtick three times, because a run of them lengthens both fences."""
    kept: list[str] = []
    for line in lines:
        if (room := room - len(line) - 1 - 2 * line.count("`")) < 0:
            return [*kept, _CUT]
        kept.append(line)
    return kept

"""What each step of the workflows does. The project is the current folder."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from clusterwright.spec import SpecError
from clusterwright_cli.ci.comment import comment_of, marker_of
from clusterwright_cli.ci.github import GitHub
from clusterwright_cli.ci.pull_request import COPIES, STACK_FILE, Verdict, judge
from clusterwright_cli.ci.setup_check import ENVIRONMENTS, check_setup
from clusterwright_cli.errors import UsageError
from clusterwright_cli.git import Git
from clusterwright_cli.markdown_report import markdown_of_previews
from clusterwright_cli.validate import INVALID, older_plan, validate_file
from clusterwright_provider.base.progress import Failure

_STACKS = "stacks/Pulumi.*.yaml"


def validate_stacks(base: Path) -> int:
    """Prints Markdown that compares each stack with the one in the folder `base`."""
    if not base.is_dir():
        raise UsageError(f"{base} is not a folder. Give --base a checkout of the branch to compare with.")
    status = 0
    for file in sorted({*Path().glob(_STACKS), *(old.relative_to(base) for old in base.glob(_STACKS))}):
        print(f"\n# {re.sub('[^A-Za-z0-9./-]', '?', str(file))}\n")
        if not os.path.lexists(file):
            print("This file is removed, but its cluster stays until you destroy it.")
        elif not STACK_FILE.fullmatch(file.as_posix()):
            print("## Refused\n\nA stack's name may hold only letters, digits, `_`, `.` and `-`. Rename the file.")
            status = INVALID
        else:
            status = (
                validate_file(file, _comparable(base / file), as_json=False, as_markdown=True, in_ci=True) or status
            )
    return status


def _comparable(older: Path) -> Path | None:
    """Returns the base branch's stack file, or None if it is missing or not valid."""
    try:
        older_plan(older)
    except SpecError:
        if older.exists():
            print("**It is not valid on the base branch, so it is shown as new, and no edit is checked.**\n")
        return None
    return older


def choose_stacks(commit: str | None) -> None:
    """Checks the repository's settings, then sets the step's output `names`. `commit` is a pull request's head."""
    names: list[str] = []
    if not check_setup(_github(), _variable("GITHUB_REF"), os.environ.get("OUTSIDE_ENVIRONMENTS", "").split()):
        _summarise([f"Pulumi runs once the environments {', '.join(ENVIRONMENTS)} exist."])
    elif commit:
        verdict = _verdict(commit)
        names = list(verdict.previews)
        _summarise(markdown_of_previews(names, verdict.objections))
    else:
        names = [_stack_name(file) for file in sorted(Path().glob(_STACKS))]
    _append("GITHUB_OUTPUT", [f"names={json.dumps(names)}"])


def take_stack(stack: str, commit: str) -> None:
    """Writes the pull request's spec and data files for one stack into the checkout.

    It judges the pull request again, so that the job that holds the secrets does not have to trust another job's
    result.
    """
    if Git(Path()).tree("HEAD").get(file := f"stacks/Pulumi.{stack}.yaml") and not Git(Path()).is_committed(file):
        raise UsageError(f"Your edits of {file} would be lost. Run this in a fresh checkout of the default branch.")
    verdict = _verdict(commit)
    if (preview := verdict.previews.get(stack)) is None:
        causes = "; ".join(verdict.objections) or "the pull request does not change it"
        raise Failure(f"The stack {stack!a} gets no preview: {causes}.")
    shutil.rmtree(COPIES, ignore_errors=True)
    Path(COPIES).mkdir()
    for path, entry in preview.copies.items():
        Path(path).write_bytes(Git(Path()).content(entry))
    Path(preview.stack_file).write_text(preview.text, encoding="utf-8")
    print(f"Took the spec of {stack} from {commit}, with {len(preview.copies)} of the files that it names.")


def post_preview(stack: str, pull_request: int, commit: str, output: str) -> None:
    """Makes the output of `pulumi preview` the stack's comment on the pull request, and the run's summary."""
    name = _stack_name(Path(f"stacks/Pulumi.{stack}.yaml"))
    lines = comment_of(name, _commit_id(commit), output)
    _summarise(lines)
    _github().comment(pull_request, marker_of(name), "\n".join(lines))


def _github() -> GitHub:
    return GitHub(_variable("GITHUB_API_URL"), _variable("GITHUB_REPOSITORY"), _variable("GITHUB_TOKEN"))


def _verdict(commit: str) -> Verdict:
    return judge(Git(Path()), _commit_id(commit))


def _commit_id(commit: str) -> str:
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise UsageError(f"--commit = {commit!a}: must be a commit's full id, as `git rev-parse` prints it.")
    return commit


def _stack_name(file: Path) -> str:
    if not (found := STACK_FILE.fullmatch(file.as_posix())):
        raise UsageError(f"{str(file)!a}: a stack's name may hold only letters, digits, '_', '.' and '-'. Rename it.")
    return found[1]


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        raise UsageError(f"{name} is not set. This command is a step of the GitHub workflows; run it there.")
    return value


def _summarise(lines: Iterable[str]) -> None:
    _append("GITHUB_STEP_SUMMARY", lines)


def _append(variable: str, lines: Iterable[str]) -> None:
    with Path(_variable(variable)).open("a", encoding="utf-8") as file:
        print(*lines, sep="\n", file=file)

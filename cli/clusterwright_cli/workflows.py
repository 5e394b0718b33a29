"""A project's workflow files, and how they are updated to this release's."""

import re
from importlib.resources import files
from pathlib import Path

from clusterwright_cli.errors import UsageError
from clusterwright_cli.git import Git

_VALIDATE, _PREVIEW, _UP, _DRIFT, _PULUMI = (
    f".github/workflows/clusterwright-{name}.yml" for name in ("validate", "preview", "up", "drift", "pulumi")
)
_ACTION = ".github/actions/clusterwright/action.yml"
# Maps the path of each file in a project to its template.
TEMPLATES = {_ACTION: "install-action.yml"} | {
    path: f"workflows/{Path(path).name}" for path in (_VALIDATE, _PREVIEW, _UP, _DRIFT, _PULUMI)
}
OUTDATED = (
    f"{_PREVIEW} runs a pull request's own code with the cluster's secrets, so whoever can push a branch can read "
    "them. Run `clusterwright ci update`, and commit what it writes."
)


def is_outdated(project: Path) -> bool:
    """Whether the preview is still started by `pull_request`, which runs the branch's own workflow."""
    try:
        text = re.sub("#.*", "", (project / _PREVIEW).read_text("utf-8", errors="replace"))
    except OSError:
        return False
    return Path(_PULUMI).name in text and bool(re.search(r"\bpull_request\b(?!\.)", text))


def update_workflows(project: Path) -> None:
    """Replaces the project's workflows with this release's.

    A deleted workflow is not restored, because it could apply changes that the team does not want.
    """
    present = {path for path in TEMPLATES if (project / path).exists()}
    if not present - {_ACTION}:
        raise UsageError(f"{project} has none of Clusterwright's workflows. Run this in the project's folder.")
    was_outdated = is_outdated(project)
    wanted = present | {_ACTION}
    if present & {_PREVIEW, _UP, _DRIFT}:
        wanted.add(_PULUMI)
    if was_outdated:  # The outdated preview workflow also contained the validate job.
        wanted.add(_VALIDATE)
    texts = {path: (files("clusterwright_cli") / "template" / TEMPLATES[path]).read_bytes() for path in sorted(wanted)}
    try:
        stale = [path for path in texts if path not in present or (project / path).read_bytes() != texts[path]]
        if unsaved := [path for path in stale if path in present and not Git(project).is_committed(path)]:
            raise UsageError(
                f"git could not bring back what is in {', '.join(unsaved)}. Commit it, and run this again."
            )
        for path in stale:
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_bytes(texts[path])
            print(f"wrote   {project / path}")
    except OSError as error:
        raise UsageError(f"Cannot update {error.filename}: {error.strerror}. Check its permissions.") from None
    print("`git diff` shows any edit of yours to make again." if stale else "The workflows are up to date.")
    if was_outdated:
        print(
            "\nBefore you merge this, in the repository's settings:\n"
            "  - Let only the default branch deploy to the environments preview, drift and apply.\n"
            "  - Move every secret, and every variable but CLUSTERWRIGHT_RUNNER, into those environments."
        )

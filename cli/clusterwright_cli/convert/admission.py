"""Asks the checks of `validate` which entries a spec can have, so that `convert` needs no copy of their rules."""

from pathlib import Path
from tempfile import TemporaryDirectory

from clusterwright.changes.plan import Plan
from clusterwright.clouds.plan import make_plan
from clusterwright.spec import Problem, Spec, SpecError
from clusterwright.spec.spelling import parse_as_written
from clusterwright_cli.convert.draft import Draft, pruned
from clusterwright_cli.convert.entries import Entry, kept, place

# A flag may need a file or a mount. And where a kubelet's flag and its field clash, the flag has always won.
_TURNS = {"files": -2, "mounts": -1, "kubelet": 1}


def checked(draft: Draft) -> tuple[Spec, Plan]:
    spec = parse_as_written(pruned(draft.spec))
    if not draft.files:
        return spec, make_plan(spec, Path.cwd())
    # Nothing is written into the user's project until the whole result is known to be valid.
    with TemporaryDirectory(prefix="clusterwright-convert-") as project:
        for name, text in draft.files.items():
            (path := Path(project, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return spec, make_plan(spec, Path(project))


def drop_what_is_refused(draft: Draft) -> None:
    """Drops each entry that brings a problem which the spec does not have without it."""

    def problems_with(entries: list[Entry]) -> list[Problem]:
        place(draft.entries, entries)
        try:
            checked(draft)
        except SpecError as error:
            return list(error.problems)
        return []

    def admit(entries: list[Entry]) -> None:
        """Tries the entries together, and then in halves, because most have no problem."""
        new = [problem for problem in problems_with([*admitted, *entries]) if str(problem) not in known]
        if not new:
            admitted.extend(entries)
        elif len(entries) == 1:
            refused[entries[0]] = new[0].message
        else:
            admit(entries[: len(entries) // 2])
            admit(entries[len(entries) // 2 :])

    known = set(map(str, problems_with([])))
    admitted: list[Entry] = []
    refused: dict[Entry, str] = {}
    admit(sorted(kept(draft.entries), key=lambda entry: _TURNS.get(entry.key, 0)))
    if refused:  # An entry may also need one that comes after it, so each gets a second try.
        again = list(refused)
        refused.clear()
        admit(again)
    for entry, reason in refused.items():
        entry.drop(reason)

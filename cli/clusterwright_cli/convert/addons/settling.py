"""Names the add-ons, writes those that `validate` accepts into the spec, and reports on all of them."""

import re
from pathlib import PurePosixPath

from clusterwright.spec import SpecError
from clusterwright.spec.addons import LONGEST_RELEASE_NAME
from clusterwright_cli.convert.addons.candidate import Candidate
from clusterwright_cli.convert.admission import checked
from clusterwright_cli.convert.draft import Draft, as_name
from clusterwright_cli.convert.entries import Block, Switch

_ENDINGS = {"manifest": ".yaml", "valuesFile": ".values.yaml"}


def settle_addons(draft: Draft, candidates: list[Candidate], folder: PurePosixPath | None) -> None:
    """`folder` is where their files go, as a path from the project."""
    built_ins, named = dict(draft.spec["addons"]), dict[str, Candidate]()
    for addon in candidates:
        label = re.sub("[^a-z0-9]+", "-", addon.name.lower()).strip("-") or "addon"
        named[as_name(label, {*built_ins, *named}, LONGEST_RELEASE_NAME)] = addon
        if addon.files and folder is None and not addon.reason:
            addon.reason = "it needs a file, and no folder was given for that"
            draft.tasks.append("add-ons that need files were dropped; convert again with `--addons addons`")
    while True:
        kept = {name: addon for name, addon in named.items() if not addon.reason}
        _place(draft, built_ins, kept, folder)
        if not (kept and _drop_refused(draft, kept)):
            break
    for name, addon in named.items():
        _report(draft, name, addon)
    if kept:
        draft.assume(
            "addons", "`up` installs them side by side, and waits for each; give `after` where one needs another"
        )
    if any("chart" in addon.block and "podSecurity" not in addon.block for addon in kept.values()):
        draft.assume("addons", "no other chart has privileged pods outside kube-system; else give it podSecurity")


def _place(draft: Draft, built_ins: Block, kept: dict[str, Candidate], folder: PurePosixPath | None) -> None:
    # No other pod starts until the CNI runs, and that wait would count against each add-on's timeout.
    after = {"after": cnis} if (cnis := [name for name, addon in kept.items() if addon.is_cni]) else {}
    draft.spec["addons"] = {name: Switch(block | after) for name, block in built_ins.items()}
    draft.files = {}
    for name, addon in kept.items():
        paths = {key: str(PurePosixPath(folder or "", name + _ENDINGS[key])) for key in addon.files}
        draft.files |= {paths[key]: text for key, text in addon.files.items()}
        draft.spec["addons"][name] = addon.block | paths | (after if addon.has_pods and not addon.is_cni else {})


def _drop_refused(draft: Draft, kept: dict[str, Candidate]) -> bool:
    try:
        checked(draft)
    except SpecError as error:
        for problem in error.problems:
            if (found := re.match(r"addons\.([\w-]+)\.?(.*)", problem.field)) and found[1] in kept:
                kept[found[1]].reason = f"{found[2] or 'it'}: {problem.message}"
    return any(addon.reason for addon in kept.values())


def _report(draft: Draft, name: str, addon: Candidate) -> None:
    if addon.reason:
        for source in addon.sources:
            source.drop(addon.reason)
        if addon.is_cni:
            draft.tasks.append(f"the CNI in {addon.sources[0]} was dropped; no node is Ready until you add it")
        return
    if name != addon.name:
        draft.assume(f"addons.{name}", f"this name for {addon.name}, which is taken or is no name for an add-on")
    draft.assumptions += [f"addons.{name}{text}" for text in addon.assumptions]
    draft.tasks += [f"addons.{name}{text}" for text in addon.tasks]

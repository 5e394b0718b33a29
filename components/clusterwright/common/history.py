"""The record of a cluster's settings, of what its machines were made with, and of a change under way."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from clusterwright.changes.existing import Change, Existing, MachineInstance
from clusterwright.changes.settings import Fields, digest_of, settings_of_machine
from clusterwright.clouds.plan import Plan
from clusterwright.common.recorded_firewall import recorded_api_sources
from clusterwright.engine.resources import type_token
from clusterwright.engine.state import Outputs, Recorded


def step_name(cluster: str, index: int) -> str:
    return f"{cluster}-step-{index + 1}"


def recorded_steps(recorded: Recorded, name: str) -> dict[str, Outputs]:
    found = {resource: outputs for token, resource, outputs in recorded if token == type_token("Step")}
    return {step: outputs for step, outputs in found.items() if step.rpartition("-step-")[0] == name}


def with_history(existing: Existing, recorded: Recorded, name: str) -> Existing:
    record, gate, founder = (recorded.get(type_token(kind), name) or {} for kind in ("Settings", "Gate", "Founder"))
    written = record.get("change", {})
    number, leaving = int(written.get("number", 0)), [MachineInstance(**one) for one in written.get("leaving", ())]
    if gate.get("change", 0) == number:  # the gate is the last step of a change, but the engine deletes after it
        ids = {one.id for one in existing.instances.values()}
        change = Change(number, tuple(replace(one, retired=True) for one in leaving if one.id in ids))
    else:
        steps = [step for step in recorded_steps(recorded, name).values() if step["change"] == number]
        retired = {key for step in steps for key in step["retired"]}
        change = Change(
            number,
            tuple(replace(one, retired=one.retired or one.key in retired) for one in leaving),
            tuple(written.get("awaited", ())),
            tuple(written.get("addOns", ())),
        )
    return replace(
        existing,
        settings=record.get("sections", {}),
        made_with={key: entry["settings"] for entry in record.get("madeWith", ()) for key in entry["ids"]},
        change=change,
        api_sources=recorded_api_sources(recorded, name),
        joined=[*existing.joined, *gate.get("nodes", {}).items(), *founder.get("nodes", {}).items()],
    )


def record_of(plan: Plan, recorded: Recorded, name: str) -> dict[str, Any]:
    """What has served its purpose stays until something else changes, so that a second `up` is empty."""
    old, change = plan.existing, plan.roll.change
    earlier = recorded.get(type_token("Settings"), name) or {}
    record = {"sections": plan.settings} | {key: earlier[key] for key in ("madeWith", "change") if key in earlier}
    exceptions = {
        one.id: fields
        for one in [*map(old.current, old.machines), *change.leaving]
        if one.id and (fields := old.settings_of(one)) != settings_of_machine(plan.settings, one.group, one.machine)
    }
    if not exceptions.keys() <= old.made_with.keys():
        record["madeWith"] = _by_settings(exceptions)
    if change.number != old.change.number:
        leaving = [asdict(one) for one in change.leaving]
        work = {"leaving": leaving, "awaited": list(change.awaited), "addOns": list(change.add_ons)}
        record["change"] = {"number": change.number, **work}
    elif change.number and not plan.layout.spec.kubernetes.wait_for_ready:  # the gate that finished it is going
        record["change"] = {"number": change.number}
    return record


def _by_settings(made_with: Mapping[str, Fields]) -> list[dict[str, Any]]:
    entries: dict[str, dict[str, Any]] = {}
    for key, fields in sorted(made_with.items()):
        entries.setdefault(digest_of(fields), {"settings": dict(fields), "ids": []})["ids"].append(key)
    return list(entries.values())

"""Converts the record to and from the form that the state holds."""

from collections.abc import Mapping
from typing import Any, cast

from clusterwright.changes import format1
from clusterwright.changes.record import Change, MachineInstance, Record
from clusterwright.changes.settings import Settings
from clusterwright.changes.values import as_text
from clusterwright.contract.record import MadeWith, StoredChange, StoredInstance, StoredRecord, Values

# Raise this if a stored value changes its meaning or its place, and add a reader for the earlier format beside
# `format1.py`. A new spec key needs no new format.
FORMAT = 2


def format_of(stored: StoredRecord) -> int:
    return int(stored.get("format", 1))


def read_record(stored: StoredRecord) -> Record:
    if format_of(stored) == 1:
        stored = format1.upgrade(cast(Mapping[str, Any], stored))
    change = stored["change"]
    return Record(
        Settings(stored["cloud"], stored["apiRestricted"], stored["cluster"], stored["groups"], stored["machines"]),
        {instance_id: entry["settings"] for entry in stored["madeWith"] for instance_id in entry["ids"]},
        Change(
            int(change["number"]),
            tuple(MachineInstance(**instance) for instance in change.get("leaving", ())),
            tuple(change.get("awaited", ())),
            tuple(change.get("addOns", ())),
        ),
    )


def write_record(record: Record) -> StoredRecord:
    settings, change = record.settings, record.change
    return StoredRecord(
        format=FORMAT,
        cloud=settings.cloud,
        apiRestricted=settings.api_restricted,
        cluster=settings.cluster,
        groups=settings.groups,
        machines=settings.machines,
        madeWith=_by_values(record.made_with),
        change=StoredChange(
            number=change.number,
            leaving=[_stored_instance(instance) for instance in change.leaving],
            awaited=list(change.awaited),
            addOns=list(change.add_ons),
        ),
    )


def _stored_instance(instance: MachineInstance) -> StoredInstance:
    return StoredInstance(
        machine=instance.machine,
        group=instance.group,
        id=instance.id,
        node=instance.node,
        address=instance.address,
        retired=instance.retired,
    )


def _by_values(made_with: Mapping[str, Values]) -> list[MadeWith]:
    """Instances with the same values share one entry, which keeps the state of a large pool small."""
    entries: dict[str, MadeWith] = {}
    for instance_id, values in sorted(made_with.items()):
        entries.setdefault(as_text(values), MadeWith(settings=values, ids=[]))["ids"].append(instance_id)
    return list(entries.values())

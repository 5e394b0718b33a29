"""What an edit of the spec does to a cluster that exists, and which edits are refused."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clusterwright.changes.existing import Existing
from clusterwright.changes.settings import (
    ADD_ONS,
    DEFAULT,
    FIXED,
    FOUNDED,
    RESTRICTED,
    Settings,
    differences,
    digest_of,
    settings_of_machine,
    version_in,
)
from clusterwright.layout.cluster import Layout
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.spec import Problem
from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.values import WIDEST_SKEW

_MOST_NAMED = 12
_NEEDS_API = "set kubernetes.waitForReady: true, and run from where the API can be reached"


@dataclass(frozen=True)
class Review:
    refusals: list[Problem]
    added: list[str]
    removed: list[str]
    moved: list[str]  # to another zone
    rolled: dict[str, list[str]] = field(default_factory=dict)  # each with its reasons. It includes the moved
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    named: list[str] = field(default_factory=list)  # the rolled whose number under `replace` was raised


def review(old: Existing, layout: Layout[Any], new: Settings) -> Review:
    machines, waits = layout.machines, layout.spec.kubernetes.wait_for_ready
    added = [name for name in machines if name not in old.machines]
    removed = [name for name in old.machines if name not in machines]
    moved = [name for name, zone in old.machines.items() if machines.get(name, zone) != zone]
    rolled = {name: why for name in machines if name in old.machines and (why := _reasons(old, layout, new, name))}
    going = sorted(m for m in old.members(CONTROL_PLANE) if m in moved or layout.membership.get(m) != CONTROL_PLANE)
    lost = list(_lost_control_plane(old, layout))
    refusals = [*_fixed(old, new), *_opened_api(old, layout), *lost]
    if old.initialised and not lost:
        refusals += _versions(old, layout)
        refusals += _no_room_to_roll(old, layout, rolled) if waits else _without_api(old, layout, new, going)
    found = Review(refusals, added, removed, moved, rolled, named=[m for m in rolled if _is_named(old, layout, new, m)])
    if waits and old.initialised:
        return replace(found, notices=list(_notices(layout, rolled, removed)))
    return replace(found, warnings=list(_undrained(layout, rolled, removed, going)))


def _is_named(old: Existing, layout: Layout[Any], new: Settings, machine: str) -> bool:
    one = old.current(machine)
    stays = not one.retired and one.group == layout.membership[machine]
    return stays and any(key.endswith(f".replace.{machine}") for key, _, _ in _edits(old, layout, new, machine))


def _reasons(old: Existing, layout: Layout[Any], new: Settings, machine: str) -> list[str]:
    one, group, zone = old.current(machine), layout.membership[machine], layout.machines[machine]
    if one.retired:
        return ["an unfinished change took it out of the cluster"]
    if one.group != group:
        return [f"it moves from {group_field(one.group)} to {group_field(group)}"]
    move = [f"it moves from {old.machines[machine]} to {zone}"] if old.machines[machine] != zone else []
    return move + [f"{key} {_change(was, now)}" for key, was, now in _edits(old, layout, new, machine)]


def _change(was: str, now: str) -> str:
    """A long or private value is recorded as a digest, which would tell the user nothing."""
    return "changes" if "sha256:" in (was[:7], now[:7]) else f"changes from {was} to {now}"


def _edits(old: Existing, layout: Layout[Any], new: Settings, machine: str) -> Iterator[tuple[str, str, str]]:
    one, group = old.current(machine), layout.membership[machine]
    before, after = old.settings_of(one), settings_of_machine(new, group, machine)
    if not before or digest_of(after) in one.id:  # a host says what it was deployed with, even to an older state
        return
    counters = (f"{group_field(group)}.revision", f"{group_field(group)}.replace.{machine}")
    for key, was, now in differences(before, after):
        if key not in counters:
            yield key, was, now
        elif _number(now) > _number(was):  # so that tidying one away replaces nothing
            yield key, str(_number(was)), now


def _number(text: str) -> int:
    return 0 if text == DEFAULT else int(text)


def listed(machines: list[str], most: int = _MOST_NAMED) -> str:
    more = len(machines) - most
    return ", ".join(machines[:most]) + (f" and {more} more" if more > 0 else "")


def _notices(layout: Layout[Any], rolled: Mapping[str, list[str]], removed: list[str]) -> Iterator[str]:
    alike: dict[str, list[str]] = {}
    for machine, reasons in rolled.items():
        alike.setdefault(", and ".join(reasons), []).append(machine)
    verb = "rebuilds" if layout.rebuilds_in_place else "replaces"
    yield from (f"`up` drains and {verb} {listed(machines)}, because {why}." for why, machines in alike.items())
    if removed:
        yield f"`up` drains and removes {listed(sorted(removed))}."


def _undrained(
    layout: Layout[Any], rolled: Mapping[str, list[str]], removed: list[str], going: list[str]
) -> Iterator[str]:
    if leaving := sorted([*removed, *(() if layout.rebuilds_in_place else rolled)]):
        yield (
            f"{'Removing' if layout.rebuilds_in_place else 'Terminating'} without a drain: {', '.join(leaving)}. "
            "Nothing checks them for local volumes. Run `kubectl drain` first, and `kubectl delete node` afterwards."
        )
    if rolled and layout.rebuilds_in_place:
        yield (
            f"Rebuilding one at a time, without a drain: {', '.join(rolled)}. "
            "Run `kubectl drain` and `kubectl delete node` first."
        )
    if going:
        yield (
            f"Remove {', '.join(going)} from etcd with `etcdctl member remove`. "
            "No control plane can join while a dead member is listed."
        )


def _fixed(old: Existing, new: Settings) -> Iterator[Problem]:
    remedy = "which would rebuild the cluster; change it back, or make a new cluster in another stack"
    for section in (FIXED, FOUNDED) if old.initialised else (FIXED,):
        before = old.settings.get(section, {})
        for key, was, now in differences(before, new[section]):
            if key in before and key in new[section]:
                yield Problem(key, f"changes from {was} to {now}, {remedy}")


def _opened_api(old: Existing, layout: Layout[Any]) -> Iterator[Problem]:
    """The rules count too, as an older release recorded the list nowhere else."""
    api = layout.spec.api
    was_restricted = RESTRICTED in old.settings or (old.api_sources and ANYWHERE not in old.api_sources)
    if was_restricted and api.allowed_cidrs is None and not api.internal:
        remedy = f"put the list back, or write [{ANYWHERE}] to let in everyone"
        yield Problem("api.allowedCidrs", f"is gone, which would open the API to the internet; {remedy}")


def _lost_control_plane(old: Existing, layout: Layout[Any]) -> Iterator[Problem]:
    # An old machine outlives a successor that failed, though the state no longer lists it.
    hidden = [one for one in old.superseded() if one.is_control_plane and one.id and not one.retired]
    if old.initialised and CONTROL_PLANE not in layout.groups:
        yield Problem("controlPlane", "cannot be dropped, as the cluster would be lost; put it back, or destroy")
    elif old.initialised and not old.members(CONTROL_PLANE) and (layout.rebuilds_in_place or not hidden):
        message = (
            "every control plane is gone from the state, so new ones would have nothing to join. If they still run, as "
            "`clusterwright audit` shows, import an earlier state with `pulumi stack import`; "
            "if not, run `pulumi destroy`, then `up`"
        )
        yield Problem("controlPlane", message)


def _versions(old: Existing, layout: Layout[Any]) -> Iterator[Problem]:
    """An upgrade may be called off for as long as a control plane of the old version serves."""
    wanted = layout.spec.kubernetes.version
    serving = [one for one in [*map(old.current, old.machines), *old.superseded()] if not one.retired]
    versions = [(one, version) for one in serving if one.id and (version := version_in(old.settings_of(one)))]
    oldest = min((version for one, version in versions if one.is_control_plane), default=wanted)
    if wanted < oldest:
        yield Problem(
            "kubernetes.version",
            f"cannot go down from {oldest}, the oldest that a control plane runs; change it back",
            str(wanted),
        )
    elif wanted.minor > oldest.minor + 1:
        message = f"skips a minor, as the cluster runs {oldest}; go to 1.{oldest.minor + 1} in an `up` of its own"
        yield Problem("kubernetes.version", message, str(wanted))
    elif behind := [one.machine for one, version in versions if version.minor < wanted.minor - WIDEST_SKEW]:
        message = f"would be over {WIDEST_SKEW} minors ahead of {listed(behind)}; upgrade those first"
        yield Problem("kubernetes.version", message, str(wanted))


def _no_room_to_roll(old: Existing, layout: Layout[Any], rolled: Mapping[str, list[str]]) -> Iterator[Problem]:
    group, members = layout.groups[CONTROL_PLANE], old.members(CONTROL_PLANE)
    staying = [machine for machine in members if machine in group.zones]
    if staying and all(group.zones[machine] != old.machines[machine] for machine in staying):
        message = (
            "would leave the balancer no zone that has a control plane; keep one, or first go to three in new zones"
        )
        yield Problem("aws.zones", message)
    if (rolling := rolled.keys() & staying) and not layout.surge(group) and min(len(members), len(group.zones)) < 2:
        remedy = "remove controlPlane.rollout.surge"
        if layout.rebuilds_in_place:
            remedy = "name another host in its place in controlPlane.hosts, or first go to three hosts"
        message = f"{min(rolling)} must roll, as {rolled[min(rolling)][0]}, but that would leave no etcd member"
        yield Problem("controlPlane", f"{message}; {remedy}")


def _without_api(old: Existing, layout: Layout[Any], new: Settings, going: list[str]) -> Iterator[Problem]:
    """Machines can still be added and removed, and a worker rebuilt on its host, with nothing drained."""
    if old.change.has_work:
        yield Problem("kubernetes.waitForReady", "a change that needs the API has not finished; set it to true", False)
    for key, was, now in differences(old.settings.get(ADD_ONS, new[ADD_ONS]), new[ADD_ONS]):
        yield Problem(key, f"{_change(was, now)}, which needs the API; {_NEEDS_API}")
    edits = {
        edit
        for machine, group in layout.membership.items()
        if machine in old.machines
        and old.group_of(machine) == group
        and (group == CONTROL_PLANE or not layout.rebuilds_in_place)
        for edit in _edits(old, layout, new, machine)
    }
    for key, was, now in sorted(edits):
        yield Problem(key, f"{_change(was, now)}, which needs a roll; {_NEEDS_API}")
    members = old.members(CONTROL_PLANE)
    if going and 2 * (len(members) - len(going)) <= len(members):
        message = f"this edit takes {', '.join(going)} out of {len(members)} etcd members at once, which loses quorum"
        yield Problem("controlPlane", f"{message}; change it back, or {_NEEDS_API}")

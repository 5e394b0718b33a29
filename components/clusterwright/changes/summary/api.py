"""Whether an edit interrupts the API, and for whom."""

from collections.abc import Iterator, Sequence
from ipaddress import IPv4Network, collapse_addresses

from clusterwright.changes.applied import parts_missing_from
from clusterwright.changes.plan import Plan
from clusterwright.changes.summary.wording import in_words, machine_list
from clusterwright.changes.values import is_digest
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.layout.parts import Part
from clusterwright.spec.groups import CONTROL_PLANE

_ALLOWED = "api.allowedCidrs"
_TWO_MEMBERS = "etcd has two members for a while. It may stall briefly, and a failure of either would stop the API."


def api_outlook(plan: Plan) -> Iterator[str]:
    """Yields nothing if no client would notice the edit. A new key for Secrets is loaded without a restart."""
    if not plan.existing.initialised:
        yield from _new_api(plan) if plan.changes.added and CONTROL_PLANE in plan.layout.groups else ()
        return
    if plan.restore:
        yield "It is DOWN from the end of the old control planes until the restored ones serve."
    elif plan.uses_api:
        yield from _during_the_roll(plan)
    elif leaving := plan.changes.leaving_etcd:
        yield (
            f"Some calls FAIL until health checks notice the end of {machine_list(leaving)}, which `up` does not take "
            "out of etcd. Do that with `etcdctl member remove`: no control plane can join while a dead one is listed."
        )
    elif len(plan.existing.members(CONTROL_PLANE)) == 1 < len(plan.layout.groups[CONTROL_PLANE].zones):
        yield _TWO_MEMBERS
    yield from _shut_out(plan)
    yield from _lost_addresses(plan)


def _new_api(plan: Plan) -> Iterator[str]:
    api = plan.layout.spec.api
    if vip := getattr(api, "vip", None):
        yield f"It will be at the virtual IP {vip.address}, on port {api.port}."
    elif host := getattr(api, "host", None):
        yield f"It will be behind your balancer {host}, on port {api.port}."
    else:
        default = "the VPC" if api.internal else "anywhere"
        allowed = default if api.allowed_cidrs is None else in_words([*map(str, api.allowed_cidrs)]) or "its machines"
        yield f"It will be {'internal' if api.internal else 'public'}, on port {api.port}, and open to {allowed}."


def _during_the_roll(plan: Plan) -> Iterator[str]:
    old, api, group = plan.existing, plan.layout.spec.api, plan.layout.groups[CONTROL_PLANE]
    leaving = [left for left in plan.roll.change.leaving if left.is_control_plane and not left.retired]
    if leaving and getattr(api, "vip", None):
        yield "It PAUSES for some seconds each time that the virtual IP moves off a control plane that leaves."
    elif leaving and (host := getattr(api, "host", None)):
        yield f"Some calls FAIL each time that a control plane leaves, until your balancer {host} notices."
    elif leaving:
        yield "It stays up. Clients of a control plane that leaves must connect again."
    if getattr(api, "host", None) and (added := [name for name in plan.changes.added if name in group.zones]):
        yield f"Add {machine_list(added)} to your balancer{', or the API may be left with none' if leaving else ''}."
    if not (leaving or plan.roll.adds_control_planes):
        return
    before, after = len(old.members(CONTROL_PLANE)), len(group.zones)
    leaves_first = not plan.layout.surge(group) and any(left.machine in group.zones for left in leaving)
    if min(before, after) < 3 or (leaves_first and max(before, after) == 3):
        yield _TWO_MEMBERS


def _shut_out(plan: Plan) -> Iterator[str]:
    before, api = plan.existing.applied, plan.layout.spec.api
    if not before or (was := before["values"].get(_ALLOWED)) in (None, plan.applied["values"][_ALLOWED]):
        return
    earlier = [*map(str, was)] if isinstance(was, list) else None
    if api.allowed_cidrs is None:  # That is refused for a public API.
        lost = f"whatever of {in_words(earlier)} lies outside the VPC" if earlier and api.internal else ""
    elif earlier is None and api.internal:
        is_open = ANYWHERE in map(str, api.allowed_cidrs)
        lost = "" if is_open else f"whatever of the VPC {_ALLOWED} does not list"
    else:
        lost = _uncovered([ANYWHERE] if earlier is None else earlier, api.allowed_cidrs)
    if lost:
        yield f"It SHUTS OUT {lost}.{' `up` stops if it runs from there.' if plan.uses_api else ''}"


def _uncovered(earlier: Sequence[str], allowed: Sequence[IPv4Network]) -> str:
    now = list(collapse_addresses(allowed))
    lost = [cidr for cidr in map(IPv4Network, earlier) if not any(map(cidr.subnet_of, now))]
    if ANYWHERE in map(str, lost):
        return f"everyone outside {in_words([*map(str, allowed)])}"
    return in_words([f"part of {cidr}" if any(map(cidr.overlaps, now)) else str(cidr) for cidr in lost])


def _lost_addresses(plan: Plan) -> Iterator[str]:
    api, edits = plan.layout.spec.api, (edit for edits in plan.changes.edits.values() for edit in edits)
    named = [edit.was for edit in edits if edit.key in ("api.dns.name", "api.extraNames") and edit.was]
    names = {str(name) for was in named for name in (was if isinstance(was, list) else [was])}
    if lost := sorted(name for name in names - {*api.own_names} if not is_digest(name)):
        yield f"Kubeconfigs that use {in_words(lost)} stop working. To keep a name, list it in api.extraNames."
    gone = dict(parts_missing_from(plan.applied, plan.existing.applied))
    if zones := gone.get(Part.BALANCER_ZONES):
        yield f"Its balancer leaves {in_words(zones)}. Clients of its address there must look it up and connect again."
    records = gone.get(Part.DNS_RECORD, ()), plan.applied["parts"][Part.DNS_RECORD.name]
    deleted, kept = ({record.partition(" ")[0] for record in found} for found in records)
    for name in sorted(deleted - kept - {*lost}):
        yield f"{name} leads nowhere until you make its DNS record yourself."
    if Part.NAT_GATEWAYS in gone and not api.internal:
        if plan.applied["parts"][Part.NAT_GATEWAYS.name]:
            yield "Nodes that reached it through a NAT gateway that is deleted must connect again."
        else:
            yield "Nodes LOSE it with the last NAT gateway, until you give their subnets another route."

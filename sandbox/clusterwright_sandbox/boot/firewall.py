"""Turns the flows that the emulators allow into nftables rules for the sandbox's router, which all traffic passes."""

from collections.abc import Iterable, Iterator

from clusterwright_sandbox.boot import GATEWAY, METADATA_PORT
from clusterwright_sandbox.wanted import ANY_PROTOCOL, OUTSIDE, Flow, Wanted

_WITH_PORTS = (6, 17)  # TCP and UDP


def ruleset(wanted: Wanted, balancers: Iterable[str]) -> str:
    """`balancers` are the addresses of the forwarders, which apply the security groups to their own traffic."""
    rules = ["ct state established,related accept", f"ip daddr {GATEWAY} tcp dport {METADATA_PORT} accept"]
    rules += [f"ip {end} {address} accept" for address in sorted(balancers) for end in ("saddr", "daddr")]
    rules += sorted({" ".join([*_matches(flow), "accept"]) for flow in wanted.flows})
    filtered = sorted(machine.address for machine in wanted.machines if machine.is_filtered)
    rules += [f"ip {end} {address} drop" for address in filtered for end in ("saddr", "daddr")]
    hooks = [
        f"chain {hook} {{ type filter hook {hook} priority 0; jump groups; }}"
        for hook in ("input", "forward", "output")
    ]
    # nft applies a whole file at once, so no packet meets an empty table.
    lines = [
        "table ip sandbox",
        "delete table ip sandbox",
        "table ip sandbox {",
        "chain groups {",
        *rules,
        "}",
        *hooks,
        "}",
    ]
    return "".join(f"{line}\n" for line in lines)


def _matches(flow: Flow) -> Iterator[str]:
    for end, address in (("saddr", flow.source), ("daddr", flow.destination)):
        yield f"ip {end} {GATEWAY if address == OUTSIDE else address}"
    if flow.protocol != ANY_PROTOCOL:
        yield f"meta l4proto {flow.protocol}"
    if flow.protocol in _WITH_PORTS:
        yield f"th dport >= {flow.ports[0]} th dport <= {flow.ports[1]}"

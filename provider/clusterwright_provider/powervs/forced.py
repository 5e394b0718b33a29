"""Replacements that `pulumi up --replace` or `pulumi state taint` asks for.

The engine then checks the resource as if it were new, asks for no diff, and creates before it deletes. The program says
what state has recorded, so such a replacement can be refused before anything is made.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import UNDO_REPLACEMENT
from clusterwright_provider.powervs.kinds.base import IbmObject, Kind, Phase

PEER_SECONDS = 30  # how long a control plane waits for the engine to check the others, which --target may skip

_NEW_ADDRESS = "a new balancer has another host name, which no node knows"
_NEW_CLUSTER = "To get a new one, make a new cluster."
_RECONNECT = "To get a new one, delete {} by hand, then run `pulumi up --refresh`. The API is unreachable meanwhile."
_NEVER_REPLACED = {
    marks.WORKSPACE.name: ("every machine is in it", _NEW_CLUSTER),
    marks.DHCP_SERVER.name: ("every machine is on its network", _NEW_CLUSTER),
    marks.VPC.name: (f"the balancers are in it, and {_NEW_ADDRESS}", _NEW_CLUSTER),
    marks.SUBNET.name: (f"the balancers are in it, and {_NEW_ADDRESS}", _NEW_CLUSTER),
    marks.SECURITY_GROUP.name: (
        f"its balancer would be replaced too, and {_NEW_ADDRESS}",
        "To restore its rules, run `pulumi up --refresh`.",
    ),
    marks.BALANCER.name: (_NEW_ADDRESS, _NEW_CLUSTER),
    marks.GATEWAY.name: ("two gateways would route the same networks", _RECONNECT.format("it and its connections")),
    marks.CONNECTION.name: ("a gateway connects each network only once", _RECONNECT.format("it")),
}
_BY_ROLL = "To replace control planes in turn, raise their numbers under controlPlane.replace."


@dataclass(frozen=True)
class Recorded:
    """What the program says that state has for a resource."""

    place: str
    name: str
    key: str
    network: str  # a DHCP server's, which machines may still be on when the server has gone
    imported: bool  # it has no inputs yet, so its check looks like a forced one
    # For a control plane, the id of each other one by name. It is empty for one that this run makes or replaces.
    peers: Mapping[str, str] | None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls(given["place"], given["name"], given["key"], given["network"], given["imported"], given.get("peers"))


class ForcedReplacements:
    """Those of one kind, in one run."""

    def __init__(self) -> None:
        self._checked: set[str] = set()  # ids
        self._control_planes: set[str] = set()  # the ids of those that are forced

    def note_checked(self, recorded: Recorded) -> None:
        """Call it only once any review has passed."""
        self._checked.add(recorded.key)

    def review(self, kind: Kind, recorded: Recorded) -> None:
        """Refuses one that would break the cluster."""
        if kind.name not in _NEVER_REPLACED and recorded.peers is None:
            return
        # The program may have read the state before a refresh dropped the object. It is then simply made again.
        seen = IbmObject(
            kind.name, recorded.place, recorded.key, recorded.name, outputs={"networkKey": recorded.network}
        )
        if all(part.phase is Phase.LEAVING for part in kind.remains(seen)):
            return
        if recorded.peers is None:
            reason, otherwise = _NEVER_REPLACED[kind.name]
            raise Failure(f"The {seen} cannot be replaced, as {reason}. {UNDO_REPLACEMENT} {otherwise}")
        if not recorded.peers:
            raise Failure(
                f"The {seen} is the only control plane, and must hand the cluster over before it goes. "
                f"{UNDO_REPLACEMENT} To replace it safely, raise its number under controlPlane.replace."
            )
        if absent := [name for name, key in recorded.peers.items() if not (key and kind.get(recorded.place, key))]:
            raise Failure(
                f"The control plane {seen.name} cannot be replaced while {absent[0]} is missing or being made, as "
                f"etcd could lose its quorum. {UNDO_REPLACEMENT} Let `pulumi up --refresh` finish first. {_BY_ROLL}"
            )
        self._control_planes.add(recorded.key)
        self._refuse_several(recorded)

    def await_peers(self, recorded: Recorded, progress: Progress) -> None:
        """The engine starts one create while it checks the next resource, which may be a forced control plane too."""
        if recorded.key not in self._control_planes:
            return
        deadline = time.monotonic() + PEER_SECONDS
        while not self._checked.issuperset((recorded.peers or {}).values()) and time.monotonic() < deadline:
            self._refuse_several(recorded)
            progress.pause(0.5, "Pulumi to check the other control planes", deadline)
        self._refuse_several(recorded)

    def _refuse_several(self, recorded: Recorded) -> None:
        if others := [name for name, key in (recorded.peers or {}).items() if key in self._control_planes]:
            raise Failure(
                f"This run also replaces {', '.join(others)}. Only one control plane can be replaced at a time, or "
                f"etcd could lose its quorum. {UNDO_REPLACEMENT} {_BY_ROLL}"
            )

"""Replacements that `pulumi up --replace` or `pulumi state taint` asks for.

The engine then checks the resource as if it were new, asks for no diff, and creates before it deletes. The program
tells us what the state has, so that such a replacement can be refused before anything is made.
"""

import time

from clusterwright.powervs import marks
from clusterwright.powervs.contract.objects import RecordedObject
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import UNDO_REPLACEMENT
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.base import AnyKind

PEER_SECONDS = 30  # how long a control plane waits for the engine to check the others, which --target may skip

_NEW_ADDRESS = "a new balancer has another host name, which no node knows"
_NEW_CLUSTER = "To get a new one, make a new cluster."
_RECONNECT = "To get a new one, delete {} by hand, then run `pulumi up --refresh`. The API is unreachable meanwhile."
# For each kind: why it cannot be replaced, and what the user can do instead.
_NEVER_REPLACED = {
    marks.WORKSPACE.name: ("every machine is in it", _NEW_CLUSTER),
    marks.DHCP_SERVER.name: ("every machine is on its network", _NEW_CLUSTER),
    marks.PLACEMENT_GROUP.name: (
        "its machines would have to leave it",
        "To get a new one, delete it by hand, then run `pulumi up --refresh`.",
    ),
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


class ForcedReplacements:
    """Keeps track of the forced replacements of one kind of object during one run."""

    def __init__(self) -> None:
        self._checked: set[str] = set()  # the id of each object whose resource the engine has checked
        self._control_planes: set[str] = set()  # the id of each control plane whose replacement is forced

    def note_checked(self, recorded: RecordedObject) -> None:
        """If the replacement is forced, call this only after `review` has passed."""
        self._checked.add(recorded["key"])

    def review(self, kind: AnyKind, recorded: RecordedObject) -> None:
        """Refuses a forced replacement that would break the cluster."""
        peers = recorded.get("peers")
        if kind.name not in _NEVER_REPLACED and peers is None:
            return
        # The program may have read the state before a refresh dropped the object. It is then simply made again.
        obj = IbmObject(
            kind.name, recorded["place"], recorded["key"], recorded["name"], outputs={"networkKey": recorded["network"]}
        )
        if all(part.phase is Phase.LEAVING for part in kind.remains(obj)):
            return
        if peers is None:
            reason, alternative = _NEVER_REPLACED[kind.name]
            raise Failure(f"The {obj} cannot be replaced, as {reason}. {UNDO_REPLACEMENT} {alternative}")
        if not peers:
            raise Failure(
                f"The {obj} is the only control plane, and must hand the cluster over before it goes. "
                f"{UNDO_REPLACEMENT} To replace it safely, raise its number under controlPlane.replace."
            )
        if absent := [name for name, key in peers.items() if not (key and kind.get(obj.place, key))]:
            raise Failure(
                f"The control plane {obj.name} cannot be replaced while {absent[0]} is missing or being made, as "
                f"etcd could lose its quorum. {UNDO_REPLACEMENT} Let `pulumi up --refresh` finish first. {_BY_ROLL}"
            )
        self._control_planes.add(recorded["key"])
        self._refuse_several(recorded)

    def await_peers(self, recorded: RecordedObject, progress: Progress) -> None:
        """Makes a forced control plane wait until the engine has checked the other control planes.

        The engine starts one create while it checks the next resource, whose replacement may be forced too.
        """
        if recorded["key"] not in self._control_planes:
            return
        deadline = time.monotonic() + PEER_SECONDS
        while not self._checked.issuperset(recorded.get("peers", {}).values()) and time.monotonic() < deadline:
            self._refuse_several(recorded)
            progress.pause(0.5, "Pulumi to check the other control planes", deadline)
        self._refuse_several(recorded)

    def _refuse_several(self, recorded: RecordedObject) -> None:
        if others := [name for name, key in recorded.get("peers", {}).items() if key in self._control_planes]:
            raise Failure(
                f"This run also replaces {', '.join(others)}. Only one control plane can be replaced at a time, or "
                f"etcd could lose its quorum. {UNDO_REPLACEMENT} {_BY_ROLL}"
            )

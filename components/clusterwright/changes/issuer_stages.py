"""Refuses an edit of a cluster with a pod issuer, if one API server would refuse the tokens of another.

Old and new control planes serve side by side in a roll, and a pod keeps its token long after that.
"""

from collections.abc import Iterator, Mapping

from clusterwright.boot.pod_issuer import ISSUER_FLAG, own_issuers
from clusterwright.changes.existing import Existing
from clusterwright.changes.settings import Settings
from clusterwright.changes.values import describe_change
from clusterwright.contract.record import Values
from clusterwright.layout.cluster import Layout
from clusterwright.layout.names import listed
from clusterwright.layout.pod_issuer import BUCKET, ISSUER_KEY, Issuers
from clusterwright.spec import AwsCluster, Problem
from clusterwright.spec.aws import AwsMachine
from clusterwright.spec.flags import Flags, as_read
from clusterwright.spec.groups import CONTROL_PLANE

_FLAGS, _AUDIENCES_FLAG = "kubernetes.apiServerArgs", "api-audiences"


class _ApiServer:
    def __init__(self, values: Values) -> None:
        flags = values.get(_FLAGS, {})
        self.has_known_flags = isinstance(flags, Mapping)  # A record of format 1 may hold only their digest.
        given = flags.items() if isinstance(flags, Mapping) else ()
        theirs: Flags = {
            name: tuple(map(str, value)) if isinstance(value, list) else str(value) for name, value in given
        }
        self.ours, issuers = Issuers.of_record(values), own_issuers(theirs)
        self.own, self.accepted = issuers[0], {*issuers, *self.ours.accepted}
        self.stated_audiences = as_read(theirs).get(_AUDIENCES_FLAG, "")
        self.audiences = set(self.stated_audiences.split(",")) if self.stated_audiences else self.accepted


def issuer_refusals(old: Existing, layout: Layout[AwsMachine], settings: Settings) -> Iterator[Problem]:
    if not isinstance(spec := layout.spec, AwsCluster):
        return
    new = _ApiServer(settings.of_machine(CONTROL_PLANE, next(iter(layout.groups[CONTROL_PLANE].zones))))
    running = [
        (instance.machine, _ApiServer(values))
        for instance in [*map(old.current, old.members(CONTROL_PLANE)), *old.superseded()]
        if instance.is_control_plane and instance.id and not instance.retired and (values := old.made_with(instance))
    ]
    signer = new.ours.signer
    if behind := sorted({machine for machine, server in running if signer and signer not in server.accepted}):
        first = f"podIssuer: {{{'' if signer == BUCKET else f'url: {signer}, '}acceptOnly: true}}"
        yield Problem(
            "aws.podRoles" if spec.aws.pod_roles else ISSUER_KEY,
            f"would have tokens signed by an issuer that {listed(behind)} would refuse during the roll. "
            f"First finish an `up` with `{first}` and no podRoles, and then make this edit",
        )
    for _, server in running:
        if server.has_known_flags and (server.ours.accepted or new.ours.accepted):
            yield from _changed_flags(server, new)


def _changed_flags(server: _ApiServer, new: _ApiServer) -> Iterator[Problem]:
    harm = "so the API servers would refuse the tokens that pods hold"
    if server.own not in new.accepted or new.own not in server.accepted:
        yield Problem(f"{_FLAGS}.{ISSUER_FLAG}", f"{describe_change(server.own, new.own)}, {harm}; change it back")
    elif not server.audiences & new.audiences:
        change, kept = describe_change(server.stated_audiences, new.stated_audiences), min(server.audiences - {BUCKET})
        yield Problem(f"{_FLAGS}.{_AUDIENCES_FLAG}", f"{change}, {harm}; keep {kept} in the list")

"""Reads and removes etcd's members through the API server, so that whoever runs Pulumi needs no route to etcd."""

import http.client
import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from clusterwright.boot.pki import etcd_credential
from clusterwright_provider.base.network_errors import plain_cause
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import NotYet, Progress
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.api import Item, Kubernetes, TunnelForbidden, tls_context

_PORT = 2379
_CHECKS_UNTIL_DEAD = 3


@dataclass(frozen=True)
class Member:
    id: str
    name: str  # the name of its node, which is empty until the member has started
    address: str
    votes: bool
    healthy: bool
    leads: bool = False

    def __str__(self) -> str:
        return self.name or self.address

    def is_on(self, machines: Collection[Machine]) -> bool:
        return any(self.name == m.node if self.name else self.address == m.address for m in machines)


def keeps_quorum(members: Collection[Member], leaving: Member) -> bool:
    """Tells whether a majority of voters is healthy both now, to agree to the removal, and after it."""
    voters = [member for member in members if member.votes]
    rest = [member for member in voters if member != leaving]
    return all(2 * sum(member.healthy for member in group) > len(group) for group in (voters, rest))


class Etcd:
    def __init__(self, api: Kubernetes, authority: Mapping[str, str], progress: Progress) -> None:
        self._api, self._progress = api, progress
        self._tls = tls_context(authority["etcd/ca.crt"], *etcd_credential(authority))
        self._failed_checks: Counter[str] = Counter()

    def members(self) -> list[Member]:
        pods = self._api.call("GET", "/api/v1/namespaces/kube-system/pods", label_selector="component=etcd")["items"]
        statuses = dict(side_by_side(partial(self._status, pod["spec"]["nodeName"]) for pod in pods))
        if not statuses:
            raise NotYet("any member of etcd to answer")
        listed = self._ask(min(statuses), "/v3/cluster/member/list", {"linearizable": True})["members"]
        return [
            Member(
                item["ID"],
                item.get("name", ""),
                urlsplit(item["peerURLs"][0]).hostname or "",
                votes=not item.get("isLearner"),
                healthy=item.get("name") in statuses,
                leads=any(status.get("leader") == item["ID"] for status in statuses.values()),
            )
            for item in listed
        ]

    def remove_dead(self, expendable: Collection[Machine]) -> list[Member]:
        """Removes each member on an expendable machine that has failed three checks in a row. Returns the others."""
        members = self.members()
        for member in members:
            self._failed_checks[member.id] = 0 if member.healthy else self._failed_checks[member.id] + 1
            if self._failed_checks[member.id] >= _CHECKS_UNTIL_DEAD and member.is_on(expendable):
                self._remove(members, member)
                return self.remove_dead(expendable)
        return members

    def require_healthy(self, expendable: Collection[Machine]) -> list[Member]:
        members = self.remove_dead(expendable)
        if unhealthy := [str(member) for member in members if not (member.healthy and member.votes)]:
            raise NotYet(f"etcd on {', '.join(unhealthy)} to be healthy")
        return members

    def remove_member_of(self, machine: Machine, expendable: Collection[Machine]) -> None:
        """A healthy member is removed only while all the others are healthy too."""
        if any(member.is_on([machine]) for member in self.members()):
            members = self.require_healthy([machine, *expendable])
            for member in members:
                if member.is_on([machine]):
                    self._remove(members, member)

    def _remove(self, members: Collection[Member], leaving: Member) -> None:
        if not keeps_quorum(members, leaving):
            raise NotYet(f"enough healthy members of etcd to keep quorum without {leaving}")
        successor = next(member for member in members if member.healthy and member.votes and member != leaving)
        if leaving.leads and leaving.healthy:  # Otherwise writes would stall until a new leader is elected.
            self._ask(leaving.name, "/v3/maintenance/transfer-leadership", {"targetID": successor.id})
        self._ask(successor.name, "/v3/cluster/member/remove", {"ID": leaving.id})
        self._progress.note(f"removed {leaving} from etcd")

    def _status(self, node: str) -> list[tuple[str, Item]]:
        """Returns the node with its member's status, or nothing if that member is unhealthy."""
        try:
            healthy = self._ask(node, "/health").get("health") == "true"
            return [(node, self._ask(node, "/v3/maintenance/status", {}))] if healthy else []
        except TunnelForbidden:  # Otherwise a healthy member would be removed as a dead one.
            raise
        except NotYet:
            return []

    def _ask(self, node: str, path: str, body: Item | None = None) -> Item:
        connection = http.client.HTTPConnection("localhost", _PORT)
        try:
            with self._api.tunnel(f"etcd-{node}", _PORT) as tunnel:
                connection.sock = self._tls.wrap_socket(tunnel, server_hostname="localhost")
                connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
                reply = connection.getresponse()
                answer = dict(json.load(reply))
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise NotYet(f"etcd on {node} ({plain_cause(error)})") from None
        finally:
            connection.close()
        if reply.status != 200:
            raise NotYet(f"etcd on {node} ({answer.get('message') or reply.status})")
        return answer

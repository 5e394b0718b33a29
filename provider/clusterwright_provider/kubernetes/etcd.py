"""etcd's members, reached through the API server, so that the runner needs no other route."""

import http.client
import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from clusterwright.boot.pki import etcd_credential
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.api import Item, Kubernetes, NotYet, TunnelForbidden, tls_context

_PORT = 2379
_LOOKS_UNTIL_DEAD = 3


@dataclass(frozen=True)
class Member:
    id: str
    name: str  # its node's, and empty until it has started
    address: str
    votes: bool
    healthy: bool
    leads: bool = False

    def __str__(self) -> str:
        return self.name or self.address

    def is_on(self, machines: Collection[Machine]) -> bool:
        return any(self.name == m.node if self.name else self.address == m.address for m in machines)


def keeps_quorum(members: Collection[Member], leaving: Member) -> bool:
    """Whether etcd can agree to the removal, and go on without that member."""
    voters = [member for member in members if member.votes]
    rest = [member for member in voters if member != leaving]
    return all(2 * sum(member.healthy for member in group) > len(group) for group in (voters, rest))


class Etcd:
    def __init__(self, api: Kubernetes, authority: Mapping[str, str], progress: Progress) -> None:
        self._api, self._progress = api, progress
        self._tls = tls_context(authority["etcd/ca.crt"], *etcd_credential(authority))
        self._bad_looks: Counter[str] = Counter()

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

    def prune(self, expendable: Collection[Machine]) -> list[Member]:
        """Removes those of their members that stay dead, and returns the rest."""
        members = self.members()
        for member in members:
            self._bad_looks[member.id] = 0 if member.healthy else self._bad_looks[member.id] + 1
            if self._bad_looks[member.id] >= _LOOKS_UNTIL_DEAD and member.is_on(expendable):
                self._remove(members, member)
                return self.prune(expendable)
        return members

    def require_whole(self, expendable: Collection[Machine]) -> list[Member]:
        members = self.prune(expendable)
        if unwell := [str(member) for member in members if not (member.healthy and member.votes)]:
            raise NotYet(f"etcd on {', '.join(unwell)} to be healthy")
        return members

    def release(self, machine: Machine, expendable: Collection[Machine]) -> None:
        """A healthy member leaves only while all others are healthy too."""
        if any(member.is_on([machine]) for member in self.members()):
            members = self.require_whole([machine, *expendable])
            for member in members:
                if member.is_on([machine]):
                    self._remove(members, member)

    def _remove(self, members: Collection[Member], leaving: Member) -> None:
        if not keeps_quorum(members, leaving):
            raise NotYet(f"enough healthy members of etcd to keep quorum without {leaving}")
        heir = next(member for member in members if member.healthy and member.votes and member != leaving)
        if leaving.leads and leaving.healthy:  # or writes would stall until an election
            self._ask(leaving.name, "/v3/maintenance/transfer-leadership", {"targetID": heir.id})
        self._ask(heir.name, "/v3/cluster/member/remove", {"ID": leaving.id})
        self._progress.note(f"removed {leaving} from etcd")

    def _status(self, node: str) -> list[tuple[str, Item]]:
        """Nothing unless it is healthy."""
        try:
            healthy = self._ask(node, "/health").get("health") == "true"
            return [(node, self._ask(node, "/v3/maintenance/status", {}))] if healthy else []
        except TunnelForbidden:  # otherwise a healthy member would be removed as a dead one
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
            raise NotYet(f"etcd on {node} ({type(error).__name__})") from None
        finally:
            connection.close()
        if reply.status != 200:
            raise NotYet(f"etcd on {node} ({answer.get('message') or reply.status})")
        return answer

"""Asks a BMC whether its host is on at this moment.

Ironic's API shows only the power state that it last saw, and it reads the BMC on request only for a new node. So we
enrol the BMC a second time, as a node with no port that is never deployed, and delete that node again.
"""

from clusterwright.metal.marks import PROBE_MARK, probe_id
from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.metal.api import Ironic
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.nodes import Node, read_node
from clusterwright_provider.metal.survey import survey_of

_MASKED = "******"
_NO_WORKER = "No free conductor workers"


class PowerProbe:
    def __init__(self, ironic: Ironic, host: Host) -> None:
        self._ironic, self._host, self._id = ironic, host, probe_id(host.cluster_id, host.mac)
        self._answer: Node | None = None

    def read(self, node: Node) -> Node:
        """Returns the probe's node once it shows a power state or an error, and raises NotYet until then.

        `node` is the host's real node.
        """
        if self._answer is None:
            probe = self._at_rest() or self._enrol(node)
            # Ironic also notes as an error that it had no worker for our last request, and never asked the BMC.
            if probe.state == "enroll" and (probe["last_error"] or _NO_WORKER).startswith(_NO_WORKER):
                self._ironic.call("PUT", f"/nodes/{self._id}/states/provision", {"target": "manage"})
                raise self._waiting()
            self._answer = probe
        self.remove()
        return self._answer

    def remove(self) -> None:
        """Also deletes a probe that a killed run left. Ironic would force the host into the power state that it saw."""
        if (probe := self._at_rest()) and probe["extra"].get(PROBE_MARK) == self._host.cluster_id:
            self._ironic.call("DELETE", f"/nodes/{self._id}")

    def _at_rest(self) -> Node | None:
        if (probe := read_node(self._ironic, self._id)) and probe.is_busy:
            raise self._waiting()
        return probe

    def _waiting(self) -> NotYet:
        return NotYet(f"the BMC of {self._host.name} to say whether it is on")

    def _enrol(self, node: Node) -> Node:
        host = self._host
        fields = host.new_node(survey_of(self._ironic).drivers[host.address.driver])
        # An operator may have added a setting without which the BMC cannot be reached.
        added = {key: value for key, value in node["driver_info"].items() if value != _MASKED}
        own = {"uuid": self._id, "extra": {PROBE_MARK: host.cluster_id}, "driver_info": added | fields["driver_info"]}
        return Node(self._ironic.call("POST", "/nodes", fields | own))

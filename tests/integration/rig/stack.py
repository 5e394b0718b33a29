"""A Pulumi stack with one cluster, and the means to judge what a command did to it."""

import time

import pulumi

from clusterwright.cluster import Cluster
from tests.integration.rig.engine import Engine
from tests.integration.rig.expected import BALANCERS
from tests.integration.rig.kubeadm import NODES, finish_rollouts
from tests.integration.rig.loopback import PATIENCE_SECONDS
from tests.integration.rig.machines import Machines
from tests.integration.rig.timeline import events_since
from tests.support.specs import merged, powervs_spec

CONTROL_PLANES, WORKERS = ["control-plane-0", "control-plane-1", "control-plane-2"], ["general-0", "general-1"]
# A wait that a test expects to fail gets one of these edits. Every other wait is patient.
IMPATIENT = {"kubernetes": {"readyTimeout": "2s"}}
IMPATIENT_DRAIN = {"pools": {"general": {"rollout": {"drainTimeout": "1s"}}}}
_PATIENCE = f"{PATIENCE_SECONDS}s"


def replacing(*names):
    """The edit that names these machines under `replace`."""
    control_planes, workers = ({name: 1 for name in names if name in group} for group in (CONTROL_PLANES, WORKERS))
    return {"controlPlane": {"replace": control_planes}, "pools": {"general": {"replace": workers}}}


def cluster_with_new(*names):
    """The labels of all machines, once each of these has been replaced exactly once."""
    return [f"{name}#{2 if name in names else 1}" for name in (*CONTROL_PLANES, *WORKERS)]


def _never(_moment, _kind):
    return False


class Stack:
    """Tests refer to a machine by its label: general-0#1 is the first general-0, and general-0#2 replaces it."""

    def __init__(self, account, api, folder, state=()):
        self.account, self.api, self.folder, self.state = account, api, folder, list(state)
        self.machines = Machines(account, api, folder)
        self._spec = powervs_spec(
            3,
            2,
            api={"port": api.port},
            kubernetes={"version": "1.33.4", "waitForReady": True, "readyTimeout": _PATIENCE},
            controlPlane={"rollout": {"drainTimeout": _PATIENCE}},
            pools={"general": {"rollout": {"drainTimeout": _PATIENCE}}},
        )
        self.forget_events()

    def up(self, *edits, kill_if=_never):
        """Returns what the engine created, updated and deleted. The edits apply to this run only."""
        spec = self._spec
        for edit in edits:
            spec = merged(spec, edit)

        def program():
            for key, value in Cluster("cluster", spec, project=self.folder).outputs.items():
                pulumi.export(key, value)

        return self._run(lambda engine: engine.up(program), kill_if)

    def destroy(self):
        return self._run(Engine.destroy, _never)

    def _run(self, command, kill_if):
        engine = Engine(self.state, self._let_time_pass, kill_if)
        try:
            command(engine)
        finally:
            self.state = engine.state
        return engine.changes

    def _let_time_pass(self, kind):
        if kind in ("Step", "Gate"):
            self.machines.advance()
        elif kind == "Addon":
            finish_rollouts(self.api)

    def forget_events(self):
        self._start = time.time()

    def events(self):
        return events_since(self._start, self.account, self.api, self.machines)

    def nodes(self):
        """The spec of each Node, by its machine's label."""
        labels = {machine.node: str(machine) for machine in self.machines.known.values()}
        return {labels[node["metadata"]["name"]]: node["spec"] for node in self.api.get(NODES)["items"]}

    def voters(self):
        labels = {machine.node: str(machine) for machine in self.machines.known.values()}
        return sorted(labels[node] for node in self.machines.etcd.voters())

    def assert_consists_of(self, labels):
        """The cloud, the API, the balancers and etcd have exactly these machines, and all is well with them."""
        running = self.machines.running()
        control_planes = [machine for machine in running if machine.is_control_plane]
        assert sorted(map(str, running)) == sorted(self.nodes()) == sorted(labels)
        assert [label for label, node in self.nodes().items() if node.get("unschedulable")] == []
        assert self.account.members() == sorted([machine.address for machine in control_planes] * BALANCERS)
        self.machines.etcd.await_healthy([machine.node for machine in control_planes])
        assert self.voters() == sorted(map(str, control_planes))
        assert [resource.urn for resource in self.state if resource.replaced] == []

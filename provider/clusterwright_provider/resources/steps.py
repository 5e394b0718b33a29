"""The steps of a change, and the gate at which each `up` ends. A preview or a delete never calls the cluster's API."""

from collections.abc import Mapping

from clusterwright.contract.steps import GATE, STEP, GateValues, StepInputs, StepOutputs, Tasks
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require


class Step(Resource[StepInputs, StepOutputs, Tasks]):
    """Does the tasks that come between one batch of new machines and the next."""

    contract = STEP

    def apply(self, call: Call[Tasks], olds: StepOutputs | None, news: StepInputs) -> StepOutputs:
        _run_tasks(call, {})
        leaving = [machine for task in call.work["tasks"] if task["task"] == "retire" for machine in task["machines"]]
        return {**news, "retired": [machine["id"] or machine["node"] for machine in leaving]}


class Gate(Resource[GateValues, GateValues, Tasks]):
    """Waits until every machine has joined, and then does the last tasks of a change."""

    contract = GATE
    secrets = ("kubeconfig",)

    def diff(self, call: Call[Tasks], olds: GateValues, news: GateValues) -> list[str]:
        """A renewed kubeconfig is no reason to call the API."""
        return [key for key in changed_keys(olds, news) if key != "kubeconfig"]

    def apply(self, call: Call[Tasks], olds: GateValues | None, news: GateValues) -> GateValues:
        _run_tasks(call, olds["nodes"] if olds else {})
        return news


def _run_tasks(call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> None:
    # If a machine failed, Pulumi drops the tasks that name it. The step must not then pass for having done them.
    require(call.work, "tasks")
    if call.work["tasks"]:
        from clusterwright_provider.kubernetes.tasks import run_tasks  # The Kubernetes client is slow to import.

        run_tasks(call, earlier_nodes)

"""The steps of a change, and the gate at which each `up` ends. A preview or a delete never calls the cluster's API."""

from collections.abc import Mapping

from clusterwright.contract.base import Inputs, ResourceType
from clusterwright.contract.steps import GATE, STEP, GateOutputs, GateValues, StepInputs, StepOutputs, Tasks
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require


class Step(Resource[StepInputs, StepOutputs, Tasks]):
    """Does the tasks that come between one batch of new machines and the next."""

    contract = STEP

    def apply(self, call: Call[Tasks], olds: StepOutputs | None, news: StepInputs) -> StepOutputs:
        _run_tasks(call, {})
        tasks = call.work["tasks"]
        leaving = [m for task in tasks if task["task"] == "retire" or task["task"] == "fence" for m in task["machines"]]
        retired = [machine["id"] or machine["node"] for machine in leaving]
        outputs = StepOutputs(change=news["change"], does=news["does"], retired=retired)
        if any(task["task"] == "finishRestore" for task in tasks):
            outputs["restored"] = True
        return outputs


class Gate(Resource[GateValues, GateOutputs, Tasks]):
    """Waits until every machine has joined, and then does the last tasks of a change."""

    contract = GATE
    secrets = ("kubeconfig",)

    def diff(self, call: Call[Tasks], olds: GateOutputs, news: GateValues) -> list[str]:
        """A renewed kubeconfig is no reason to call the API."""
        return [key for key in changed_keys(olds, news) if key != "kubeconfig"]

    def apply(self, call: Call[Tasks], olds: GateOutputs | None, news: GateValues) -> GateOutputs:
        return {**news, "podRanges": _run_tasks(call, olds["nodes"] if olds else {})}


class TaskRunner(Resource[Inputs, Inputs, Tasks]):
    """Does its tasks whenever its inputs change. Deleting it undoes nothing."""

    def __init__(self, contract: ResourceType[Inputs, Inputs, Tasks]) -> None:
        self.contract = contract

    def apply(self, call: Call[Tasks], olds: Inputs | None, news: Inputs) -> Inputs:
        _run_tasks(call, {})
        return news


def _run_tasks(call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> dict[str, str]:
    # If a machine failed, Pulumi drops the tasks that name it. The step must not then pass for having done them.
    require(call.work, "tasks")
    if call.work["tasks"]:
        from clusterwright_provider.kubernetes.tasks import run_tasks  # The Kubernetes client is slow to import.

        return run_tasks(call, earlier_nodes)
    return {}

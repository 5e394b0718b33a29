"""A roll that cannot go on stops with the old machine still serving, and the next `up` resumes it."""

import pytest

from tests.integration.rig.engine import Failed
from tests.integration.rig.expected import (
    arrives,
    control_plane_rolls,
    in_a_resumed_roll,
    of_machines,
    worker_leaves,
    worker_rolls,
)
from tests.integration.rig.kubeadm import BUDGETS, PODS
from tests.integration.rig.stack import IMPATIENT, IMPATIENT_DRAIN, cluster_with_new, replacing

ROLL_WORKERS = {"pools": {"general": {"revision": 1}}}


@pytest.mark.parametrize(("name", "rolls"), [("control-plane-1", control_plane_rolls), ("general-0", worker_rolls)])
def test_a_node_that_is_never_ready_leaves_the_old_machine_untouched(stack, name, rolls):
    stack.machines.never_ready.add(f"{name}#2")

    with pytest.raises(Failed) as failure:
        stack.up(replacing(name), IMPATIENT)

    assert of_machines(stack.events()) == [f"{name}#2 is created"]
    assert stack.machines[f"{name}#2"].node in str(failure.value)

    stack.machines.never_ready.clear()
    stack.up(replacing(name))

    assert in_a_resumed_roll(stack.events()) == in_a_resumed_roll(rolls(name))
    stack.assert_consists_of(cluster_with_new(name))


def test_a_control_plane_whose_pod_keeps_crashing_is_taken_out_of_etcd_and_can_be_replaced(stack):
    name, voters = "control-plane-1", stack.voters()
    stack.machines.crashing[f"{name}#2"] = "kube-scheduler"

    with pytest.raises(Failed, match=r"(?s)the scheduler keeps crashing.*taken out of etcd"):
        stack.up(replacing(name))

    assert stack.voters() == voters
    assert not [event for event in stack.events() if event.startswith(f"{name}#1")]
    with pytest.raises(Failed, match="An earlier run took"):
        stack.up(replacing(name))

    stack.up({"controlPlane": {"replace": {name: 2}}})
    stack.assert_consists_of([label.replace("#2", "#3") for label in cluster_with_new(name)])


def test_a_blocked_drain_keeps_the_machine_uncordons_it_and_names_the_pod(stack):
    pod = f"web-{stack.machines['general-0#1'].node}"
    stack.api.create(BUDGETS, "web", spec={"minAvailable": "100%", "selector": {"matchLabels": {"app": "web"}}})
    # Kubernetes' disruption controller would write this status.
    counts = {"currentHealthy": 5, "desiredHealthy": 5, "expectedPods": 5, "disruptionsAllowed": 0}
    stack.api.set_status(f"{BUDGETS}/web", observedGeneration=1, **counts)

    with pytest.raises(Failed, match=f"default/{pod}"):
        stack.up(ROLL_WORKERS, IMPATIENT_DRAIN)

    stopped = [*arrives("general-0#2"), "general-0#1 is cordoned", "general-0#1 is uncordoned"]
    assert of_machines(stack.events()) == stopped
    assert "unschedulable" not in stack.nodes()["general-0#1"]
    assert "deletionTimestamp" not in stack.api.get(f"{PODS}/{pod}")["metadata"]

    stack.api.delete(f"{BUDGETS}/web")
    stack.forget_events()
    stack.up(ROLL_WORKERS)

    assert of_machines(stack.events()) == [*worker_leaves("general-0#1"), *worker_rolls("general-1")]
    stack.assert_consists_of(cluster_with_new("general-0", "general-1"))

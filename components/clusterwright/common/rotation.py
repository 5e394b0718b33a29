"""Declares the two stages in which `up` has the agents rotate the key for Secrets."""

from collections.abc import Sequence

import pulumi

from clusterwright.changes.plan import Plan
from clusterwright.common.history import key_stage_names
from clusterwright.common.step_work import StepWork
from clusterwright.contract.steps import KEY_STAGE, KeyStageValues, Tasks
from clusterwright.engine.resources import PluginResource, hidden, later


def declare_rotation(
    name: str, plan: Plan, work: StepWork, after: Sequence[pulumi.CustomResource], opts: pulumi.ResourceOptions
) -> pulumi.Input[int]:
    """Returns the serial of the last rotation that is finished.

    `after` must include whatever stores the new key, because no Secret may be written with it until then. The stages
    outlive any one machine, so they wait for these without depending on them in the state.
    """
    rotation = plan.keys.rotation
    if len(rotation.in_use) == 1:
        return rotation.serial
    texts = "give the key to every API server", "write every Secret with the key, and drop the old ones"
    opts = opts.merge(pulumi.ResourceOptions(protect=False))
    for stage_name, does, switches in zip(key_stage_names(name), texts, (False, True), strict=True):
        values = KeyStageValues(serial=rotation.serial, revision=rotation.revision, does=does)
        # A stage of a finished rotation is declared all the same. If the state has lost it, it has nothing to do.
        tasks = work.of_rotation(switches=switches) if plan.keys.rotates else Tasks(tasks=[])
        in_turn = pulumi.Output.all(tasks, *(resource.id for resource in after)).apply(lambda known: known[0])
        after = [stage := PluginResource(KEY_STAGE, stage_name, values, opts, work=hidden(later(in_turn)))]
    return stage.output(lambda out: out["serial"]) if plan.keys.rotates else rotation.serial

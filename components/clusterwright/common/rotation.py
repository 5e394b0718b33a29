"""Declares the two stages in which `up` has the agents rotate the key for Secrets."""

from collections.abc import Sequence

import pulumi

from clusterwright.changes.plan import Plan
from clusterwright.common.history import key_stage_names
from clusterwright.common.step_work import StepWork
from clusterwright.contract.steps import KEY_STAGE, KeyStageValues
from clusterwright.engine.resources import PluginResource


def declare_rotation(
    name: str, plan: Plan, work: StepWork, after: Sequence[pulumi.Resource], parent: pulumi.Resource
) -> None:
    """`after` must include whatever stores the new key, because no Secret may be written with it until then.

    The stages of a finished rotation stay as they are. They are what shows that it was finished.
    """
    rotation = plan.keys.rotation
    if len(rotation.in_use) == 1:
        return
    texts = f"give key {rotation.revision} to every API server", "write every Secret with it, and drop the old keys"
    for stage, does, switches in zip(key_stage_names(name), texts, (False, True), strict=True):
        opts = pulumi.ResourceOptions(parent=parent, protect=False, depends_on=list(after))
        values = KeyStageValues(serial=rotation.serial, does=does)
        after = [PluginResource(KEY_STAGE, stage, values, opts, work=work.of_rotation(switches=switches))]

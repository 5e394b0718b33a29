"""Shows the summary in Pulumi's output, and keeps in the Cluster's own outputs what the next summary compares with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import pulumi

from clusterwright.changes.applied import Applied
from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.common.history import own_outputs
from clusterwright.engine.private import is_preview, value_of
from clusterwright.engine.resources import before_program_ends
from clusterwright.engine.state import Recorded

APPLIED = "applied"  # the name of the output


def with_applied(existing: Existing, recorded: Recorded, name: str) -> Existing:
    own = own_outputs(name, recorded)
    found = own.get(APPLIED)  # It is the engine's placeholder if the last run skipped what it waits for.
    # Release 0.1.0 gave the Cluster no outputs, and its record has no add-ons.
    is_half_built = not own and existing.record.addons is not None
    applied = cast(Applied, found) if isinstance(found, dict) else None
    return replace(existing, applied=applied, is_half_built=is_half_built)


def once_applied(name: str, plan: Plan, recorded: Recorded, last: pulumi.CustomResource) -> pulumi.Input[Any]:
    """An edit whose `up` fails must be in the next summary too, so the output waits for the last resource.

    The Cluster's other outputs then wait with it. So it does not wait unless the state has those already.
    """
    old = plan.existing
    if old.applied in (None, plan.applied) or own_outputs(name, recorded).get("initialised") is not old.initialised:
        return plan.applied
    return last.id.apply(lambda _: plan.applied)


def show_summary(lines: Sequence[str], cluster: pulumi.Resource, after: Sequence[pulumi.Output[Any]]) -> None:
    """It is no warning, because under `--diff` Pulumi sends those to stderr, away from the rest of the preview.

    `--diff` prints each message as it arrives. So a preview shows the summary last, near the question whether to go on.
    """

    async def last() -> None:
        for output in after:
            await value_of(output)
        pulumi.info("\n".join(lines), cluster)

    if lines and is_preview():
        before_program_ends(last())
    elif lines:
        pulumi.info("\n".join(lines), cluster)

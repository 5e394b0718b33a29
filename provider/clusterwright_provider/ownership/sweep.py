"""The one loop that deletes: it lists, removes what nothing uses, waits, and lists again."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.ownership.objects import CloudObject, Refused, Sweepable

POLL_SECONDS = 1.0
LONGEST_POLL_SECONDS = 15.0
# Listings lag, so a blocker may already be gone. If it is still listed after this long, more waiting will not help.
GRACE_SECONDS = 15.0


@dataclass(frozen=True)
class Goal:
    """What is still to be done, according to one listing."""

    remove: Sequence[CloudObject]
    blockers: dict[CloudObject, str] = field(default_factory=dict)  # what we may not remove, with why it is in the way


def holders(held: Collection[CloudObject], among: Collection[CloudObject]) -> dict[CloudObject, CloudObject]:
    """Maps each object in `among` that blocks the delete of an object in `held` to the object that it blocks."""
    by_key = {item.key: item for item in held}
    return {user: by_key[key] for user in among for key in sorted(user.uses & by_key.keys()) if key != user.key}


def sweep(
    cloud: Sweepable,
    goal_for: Callable[[list[CloudObject]], Goal],
    progress: Progress,
    deadline: float,
    *,
    remedy: str,
    watch_until: float = 0,
) -> list[CloudObject]:
    """Deletes until `goal_for` asks for nothing more, and returns the last listing.

    It keeps listing until `watch_until` in any case, because a listing may not show a new object yet.
    """
    removed: set[str] = set()
    last_progress, poll = time.monotonic(), POLL_SECONDS
    while True:
        listed = cloud.survey()
        goal = goal_for(listed)
        pending = [*goal.remove, *goal.blockers]
        if not pending and time.monotonic() >= watch_until:
            return listed

        held = {key for user in listed for key in user.uses - {user.key}}
        refusals: dict[CloudObject, Refused] = {}
        free = [target for target in goal.remove if not target.leaving and target.key not in held]
        for target in free:
            progress.stop_if_cancelled()
            try:
                warnings = cloud.remove(target) or []
            except Refused as refusal:
                refusals[target] = refusal
                continue
            if target.key not in removed:
                removed.add(target.key)
                progress.note(f"removing {target}")
                poll = POLL_SECONDS / 4
            for warning in warnings:
                progress.warn(warning)

        now = time.monotonic()
        is_progressing = not pending or any(item.leaving for item in pending)
        if is_progressing or any(target not in refusals or refusals[target].may_pass for target in free):
            last_progress = now
        if pending and (now >= deadline or now - last_progress >= GRACE_SECONDS):
            raise Failure(_report(goal, refusals, held, remedy))
        progress.pause(
            poll,
            _summary([*refusals, *(item for item in pending if item not in refusals)]) + _first_reason(refusals),
            deadline,
        )
        poll = min(max(poll * 1.5, POLL_SECONDS), LONGEST_POLL_SECONDS if pending else POLL_SECONDS)


def _summary(pending: Sequence[CloudObject]) -> str:
    if not pending:
        return "listings to catch up"
    return f"{pending[0]}" + (f" and {len(pending) - 1} more" if len(pending) > 1 else "") + " to go"


def _first_reason(refusals: dict[CloudObject, Refused]) -> str:
    return next((f"; its delete was refused: {refusal}" for refusal in refusals.values()), "")


def _report(goal: Goal, refusals: dict[CloudObject, Refused], held: set[str], remedy: str) -> str:
    lines = [f"{blocker} {why}" for blocker, why in goal.blockers.items()]
    lines += [f"{target} was refused: {refusal}" for target, refusal in refusals.items()]
    lines += [f"{item} is still being deleted" for item in goal.remove if item not in refusals and item.key not in held]
    return "\n".join(["Stopped, because:", *(f"  - {line}" for line in lines or map(str, goal.remove)), remedy])

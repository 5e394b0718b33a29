"""What the user can do about a refusal. IBM has no one status for a quota or a full zone, so we go by its words."""

import re

from clusterwright.powervs.contract.workspace import PlacementWork

_QUOTA = re.compile(r"quota|\blimit\b.*\b(reached|exceeded)|(exceed|reach)\w* .*\b(limit|maximum number)\b", re.I)
_NO_CAPACITY = re.compile(
    r"no valid host|no hosts? (is |are )?available|(no|out of) capacity"
    r"|(not enough|insufficient)[ _](available )?(capacity|hosts|resources|cores|processors|memory|storage|space)",
    re.I,
)

QUOTA = "A quota is reached. Delete what the account does not need, or ask IBM's support to raise the quota."
NO_CAPACITY = "IBM has no capacity for this there. Try again later, or make the cluster in another zone."
BAD_KEY = "Check IBMCLOUD_API_KEY: the key may be mistyped, expired or revoked. Set a valid one."
_AGAIN = "Then run the command again."


def is_quota(words: str) -> bool:
    return bool(_QUOTA.search(words)) and "rate limit" not in words.lower()


def is_lack_of_capacity(words: str) -> bool:
    return bool(_NO_CAPACITY.search(words))


def without_spread(work: PlacementWork) -> str:
    return f"set `{field}.spread: false`" if (field := work.get("spreadField")) else "do without the placement group"


def for_no_free_host(work: PlacementWork) -> str:
    if not (field := work.get("spreadField")):
        return f"Each machine of its placement group needs a host of its own. If none is free, {without_spread(work)}."
    return (
        f"With {field}.spread, each control plane needs a host of its own, and a roll needs one more. "
        f"If none is free in a roll of several, set `{field}.rollout.surge: 0`, so that the old machine leaves first. "
        f"Otherwise {without_spread(work)}."
    )


def for_refusal(status: int, words: str, *, is_login: bool, service: str) -> str:
    if status in (408, 429):
        return "Nothing is lost: run the command again."
    if status == 401 or (is_login and status < 500):
        return f"{BAD_KEY} {_AGAIN}"
    if is_quota(words):
        return f"{QUOTA} {_AGAIN}"
    if is_lack_of_capacity(words):
        return NO_CAPACITY
    if status == 403:
        return f"Give the API key's owner access to this call at {service}, then run the command again."
    if status >= 500:
        return "Nothing is lost: run the command again."
    return "Correct that in the spec or the account, then run the command again."

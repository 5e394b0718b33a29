"""Says what is wrong with one pod."""

from datetime import UTC, datetime, timedelta

from clusterwright.layout.names import printable
from clusterwright_cli.status.findings import Problem
from clusterwright_provider.kubernetes.api import Item, is_ready

# A few restarts are usual while a cluster starts, as a program may come up before the API does.
_RESTARTS_UNTIL_CRASHING = 3
_SHORTEST_RECOVERY, _LONGEST_RECOVERY = timedelta(seconds=15), timedelta(minutes=10)
_TIME_TO_START = timedelta(minutes=2)
_LONGEST_MESSAGE = 200


def pod_problem(subject: str, pod: Item) -> Problem | None:
    """`subject` begins the sentence, and is the name that the user knows the pod by."""
    where, name = f"kubectl -n {pod['metadata']['namespace']}", pod["metadata"]["name"]
    for container in _containers(pod):
        if is_crashing(container):
            ended = container["state"].get("terminated") or container["lastState"].get("terminated", {})
            cause = "out of memory" if ended.get("reason") == "OOMKilled" else f"exit code {ended.get('exitCode')}"
            previous = " --previous" if "running" in container["state"] else ""
            what = f"{subject} keeps crashing ({cause}, restarts: {container['restartCount']})."
            return Problem(what, f"See `{where} logs {name} -c {container['name']}{previous}`.")
    if is_ready(pod) or _is_starting(pod):
        return None
    return Problem(f"{subject} is not ready ({why_not_ready(pod)}).", f"See `{where} describe pod {name}`.")


def _is_starting(pod: Item) -> bool:
    """A new pod that has a node, and has shown no fault, may take a while to pull its image and to turn ready."""
    created = pod["metadata"].get("creationTimestamp")
    is_new = created and datetime.now(UTC) - datetime.fromisoformat(created) < _TIME_TO_START
    is_sound = why_not_ready(pod) in ("Pending", "ContainerCreating", "Running")
    return bool(is_new and is_sound and not any(container["restartCount"] for container in _containers(pod)))


def is_crashing(container: Item) -> bool:
    """A container with no readiness probe is ready between its crashes. It has recovered once it outlasts them."""
    state, before = container.get("state", {}), container.get("lastState", {}).get("terminated")
    if state.get("waiting", {}).get("reason") == "CrashLoopBackOff":
        return True
    if not before or state.get("terminated", {}).get("exitCode") == 0:  # The latter is an init container, done.
        return False
    if "running" not in state:
        return "terminated" in state
    if container["restartCount"] < _RESTARTS_UNTIL_CRASHING or not (before["startedAt"] and before["finishedAt"]):
        return False
    lasted = datetime.fromisoformat(before["finishedAt"]) - datetime.fromisoformat(before["startedAt"])
    running = datetime.now(UTC) - datetime.fromisoformat(state["running"]["startedAt"])
    return lasted < _LONGEST_RECOVERY and running < min(2 * lasted + _SHORTEST_RECOVERY, _LONGEST_RECOVERY)


def why_not_ready(pod: Item) -> str:
    for container in _containers(pod):
        if (
            reason := container.get("state", {}).get("waiting", {}).get("reason", "PodInitializing")
        ) != "PodInitializing":
            return f"{reason}, with the image {container['image']}" if "Image" in reason else str(reason)
    for condition in pod.get("status", {}).get("conditions") or ():
        if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
            return printable(condition.get("message", "no node takes it"))[:_LONGEST_MESSAGE].rstrip(".")
    return str(pod.get("status", {}).get("phase", "Pending"))


def _containers(pod: Item) -> list[Item]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]

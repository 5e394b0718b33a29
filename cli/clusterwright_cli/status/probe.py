"""`status --probe`: short-lived pods try DNS, a Service, traffic between nodes and a volume."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from clusterwright.addons.agent import PYTHON_IMAGE
from clusterwright.layout.names import listed, printable
from clusterwright_cli.status.findings import Check, Problem, count
from clusterwright_cli.status.pods import why_not_ready
from clusterwright_cli.status.probe_objects import ProbeObjects
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.kubernetes.api import Item, Kubernetes, is_ready
from clusterwright_provider.kubernetes.node_health import MachineHealth

MOST_NODES = 12
POD_SECONDS = 3 * 60
_MOST_NAMED = 4
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_PLACE = ("clusterwright/pool", "topology.kubernetes.io/zone")
_TRAFFIC = (
    "Check that the firewall lets the CNI's traffic pass between nodes, and that the CNI's MTU suits the network."
)
_FROM_PODS = {
    "dns": ("Probe: DNS", "resolve kubernetes.default.svc", "See `kubectl -n kube-system logs -l k8s-app=kube-dns`."),
    "service": (
        "Probe: Service",
        "reach the API's Service",
        "See `kubectl -n kube-system logs -l k8s-app=kube-proxy`.",
    ),
}
_Failures = Mapping[str, str]  # what one pod reports: for each trial, why it failed, or nothing


def probe(api: Kubernetes, health: Sequence[MachineHealth], progress: Progress) -> list[Check]:
    if not (nodes := sample(health)):
        return [
            Check(
                "Probe", "could not run", [Problem("No node is Ready to probe.", "Install a CNI, or mend the nodes.")]
            )
        ]
    try:
        with (objects := ProbeObjects(api, progress)).kept():
            return _Probe(api, objects, nodes, progress).run()
    except (Failure, NotYet) as cause:
        what = f"The probe cannot reach {cause}." if isinstance(cause, NotYet) else str(cause).strip()
        return [Check("Probe", "could not run", [Problem(what, "Remove the cause, and probe again.")])]


def sample(health: Sequence[MachineHealth]) -> dict[str, str]:
    """Returns nodes by machine name. In a large cluster, each pool gets one in each zone before any gets a second."""
    seen, ranked = Counter[tuple[str, ...]](), list[tuple[int, str, str]]()
    for item in health:
        if item.node and is_ready(item.node) and not item.reason:
            place = tuple(item.node["metadata"].get("labels", {}).get(label, "") for label in _PLACE)
            seen[place] += 1
            ranked.append((seen[place], item.machine.name, item.machine.node))
    return {machine: node for _, machine, node in sorted(ranked, key=lambda entry: entry[0])[:MOST_NODES]}


def class_to_try(api: Kubernetes) -> tuple[str, str]:
    """Returns the default StorageClass, or else why no volume may be claimed."""
    classes = api.list_all("/apis/storage.k8s.io/v1/storageclasses")
    defaults = [item for item in classes if item["metadata"].get("annotations", {}).get(_DEFAULT_CLASS) == "true"]
    if not defaults:
        return "", "the cluster has no default StorageClass"
    chosen = max(defaults, key=lambda item: item["metadata"]["creationTimestamp"])
    name = chosen["metadata"]["name"]
    if chosen["reclaimPolicy"] != "Delete":
        return "", f"the default StorageClass {name} would keep the volume"
    # A claim takes a free volume before a new one is made, and deleting the claim would then delete that volume.
    volumes = (volume["spec"] for volume in api.list_all("/api/v1/persistentvolumes"))
    has_free = any(spec.get("storageClassName") == name and "claimRef" not in spec for spec in volumes)
    if has_free or chosen["provisioner"] == "kubernetes.io/no-provisioner":
        return "", f"the default StorageClass {name} could hand out a volume that someone has prepared"
    return name, ""


class _Probe:
    def __init__(self, api: Kubernetes, objects: ProbeObjects, nodes: Mapping[str, str], progress: Progress) -> None:
        self._api, self._objects, self._nodes, self._progress = api, objects, nodes, progress

    def run(self) -> list[Check]:
        storage_class, why_not = class_to_try(self._api)
        writer = self._start_writer(storage_class) if storage_class else ""
        volume_wait = self._wait()
        servers = self._start_on(self._nodes, "serve")
        ready, stuck = self._await(servers, is_ready, "to start", self._wait())
        peers = [f"{machine}={pod['status']['podIP']}" for machine, pod in ready.items()]
        ended, silent = self._await(self._start_on(ready, "ask", *peers), _report, "to report", self._wait())
        reports, stuck = {machine: _report(pod) for machine, pod in ended.items()}, stuck | silent
        checks = [_of_pods(len(self._nodes), stuck)]
        if reports:
            checks += [_of_traffic(reports), *(_of_trial(trial, reports) for trial in _FROM_PODS)]
        volume = self._of_volume(storage_class, writer, volume_wait) if writer else None
        return [*checks, volume or Check.skipped("Probe: volume", why_not)]

    def _wait(self) -> Wait:
        return Wait(self._progress, POD_SECONDS)

    def _start_on(self, machines: Collection[str], *arguments: str) -> dict[str, str]:
        return {
            machine: self._objects.start_pod(f"{arguments[0]}-{index}", arguments, nodeName=self._nodes[machine])
            for index, machine in enumerate(machines)
        }

    def _start_writer(self, storage_class: str) -> str:
        """It must go through the scheduler, which tells the provisioner in which zone to make the volume."""
        terms = [
            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [n]}]} for n in self._nodes.values()
        ]
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
        volumes = self._objects.claim_volume(storage_class)
        return self._objects.start_pod("volume", ["volume"], volumes=volumes, affinity=affinity)

    def _await(
        self, names: Mapping[str, str], is_done: Callable[[Item], object], goal: str, wait: Wait
    ) -> tuple[dict[str, Item], dict[str, str]]:
        """Returns the pods that are done, and why each of the others is not. Both have the keys of `names`."""
        pods: dict[str, Item] = {}

        def attempt() -> None:
            listed_now = self._objects.pods()
            pods.update({key: listed_now.get(name, {}) for key, name in names.items()})
            if not all(is_done(pod) or _is_hopeless(pod) for pod in pods.values()):
                raise NotYet(f"the probe's pods {goal}")

        with suppress(Failure):
            poll_until(attempt, wait, 1)
        done = {key: pod for key, pod in pods.items() if is_done(pod)}
        return done, {key: self._why(name, pods.get(key, {})) for key, name in names.items() if key not in done}

    def _why(self, name: str, pod: Item) -> str:
        return printable(self._objects.last_warning(name)).rstrip(".") or why_not_ready(pod)

    def _of_volume(self, storage_class: str, writer: str, wait: Wait) -> Check:
        ended, stuck = self._await({"": writer}, _report, "to write to a new volume", wait)
        if not (failure := _report(ended[""])["volume"] if ended else stuck[""]):
            return Check("Probe: volume", f"a pod wrote to a new volume of the class {storage_class}")
        of_claim = "" if ended else printable(self._objects.last_warning(self._objects.name)).rstrip(".")
        what = f"A pod could not use a new volume of the class {storage_class}: {of_claim or failure}."
        return Check("Probe: volume", "cannot be used", [Problem(what, "See the logs of that class's driver.")])


def _report(pod: Item) -> _Failures:
    if pod.get("status", {}).get("phase") != "Succeeded":
        return {}
    return dict(json.loads(pod["status"]["containerStatuses"][0]["state"]["terminated"].get("message", "{}")))


def _is_hopeless(pod: Item) -> bool:
    return pod.get("status", {}).get("phase") == "Failed" or why_not_ready(pod).startswith("ImagePullBackOff")


def _of_pods(total: int, stuck: Mapping[str, str]) -> Check:
    what = f"The probe's pod did not run on {listed(list(stuck), _MOST_NAMED)}: {next(iter(stuck.values()), '')}."
    problems = [Problem(what, f"Check the CNI there, and that nodes can pull {PYTHON_IMAGE}.")] if stuck else []
    return Check("Probe: pods", count(total - len(stuck), total, "nodes ran one"), problems)


def _of_traffic(reports: Mapping[str, _Failures]) -> Check:
    if len(reports) == 1:
        return Check.skipped("Probe: traffic", "it takes two nodes")
    paths = {
        f"{source} {trial}": failure
        for source, report in reports.items()
        for trial, failure in report.items()
        if trial.startswith("to ") and trial != f"to {source}"
    }
    failed = [path for path, failure in paths.items() if failure]
    what = f"Traffic between nodes fails from {listed(failed, _MOST_NAMED)} ({paths[failed[0]]})." if failed else ""
    summary = count(len(paths) - len(failed), len(paths), "paths between nodes work")
    return Check("Probe: traffic", summary, [Problem(what, _TRAFFIC)] if failed else [])


def _of_trial(trial: str, reports: Mapping[str, _Failures]) -> Check:
    name, words, remedy = _FROM_PODS[trial]
    failed = [machine for machine, report in reports.items() if report[trial]]
    what = f"Pods on {listed(failed, _MOST_NAMED)} cannot {words} ({reports[failed[0]][trial]})." if failed else ""
    summary = count(len(reports) - len(failed), len(reports), f"nodes' pods {words}")
    return Check(name, summary, [Problem(what, remedy)] if failed else [])

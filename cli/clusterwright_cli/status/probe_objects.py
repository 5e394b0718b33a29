"""The probe's objects in the cluster. One Job owns them all, so they go even if this command is killed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from secrets import token_hex

from clusterwright.addons.agent import PYTHON_IMAGE
from clusterwright_cli.status.probe_pod import MOUNT, PORT
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes

# A namespace of its own could not be owned by a Job. This one is also the least likely to have a default-deny policy.
_CORE, _JOBS = "/api/v1/namespaces/kube-system", "/apis/batch/v1/namespaces/kube-system/jobs"
_LABEL = "clusterwright/probe"
LIFE_SECONDS = 15 * 60
_CALL_SECONDS, _REMOVAL_SECONDS = 60, 90
_NOBODY = 65534


class ProbeObjects:
    def __init__(self, api: Kubernetes, progress: Progress) -> None:
        self._api, self._progress, self.name = api, progress, f"clusterwright-probe-{token_hex(4)}"
        self._owners: list[Item] = []

    @contextmanager
    def kept(self) -> Iterator[None]:
        """The Job runs no pod. It fails at its deadline, and Kubernetes then deletes it with all that it owns."""
        spec = {"parallelism": 0, "activeDeadlineSeconds": LIFE_SECONDS, "ttlSecondsAfterFinished": 0}
        job = self._create(_JOBS, "batch/v1", "Job", self.name, {**spec, "template": {"spec": _pod(["serve"])}})
        self._owners = [{"apiVersion": "batch/v1", "kind": "Job", "name": self.name, "uid": job["metadata"]["uid"]}]
        self._owners[0]["blockOwnerDeletion"] = True
        try:
            yield
        finally:
            self._remove(job["metadata"]["uid"])

    def start_pod(self, part: str, arguments: Sequence[str], **fields: object) -> str:
        self._create(f"{_CORE}/pods", "v1", "Pod", f"{self.name}-{part}", {**_pod(arguments), **fields})
        return f"{self.name}-{part}"

    def claim_volume(self, storage_class: str) -> list[Item]:
        """Returns it as a pod's `volumes`."""
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        path = f"{_CORE}/persistentvolumeclaims"
        self._create(path, "v1", "PersistentVolumeClaim", self.name, {**spec, "storageClassName": storage_class})
        return [{"name": "volume", "persistentVolumeClaim": {"claimName": self.name}}]

    def pods(self) -> dict[str, Item]:
        found = self._api.list_all(f"{_CORE}/pods", label_selector=f"{_LABEL}={self.name}")
        return {pod["metadata"]["name"]: pod for pod in found}

    def last_warning(self, name: str) -> str:
        events = self._api.list_all(f"{_CORE}/events", field_selector=f"involvedObject.name={name}")
        telling = [event for event in events if event["type"] == "Warning" or event["reason"] == "ExternalProvisioning"]
        return str(max(telling, key=lambda event: event.get("lastTimestamp") or "", default={}).get("message", ""))

    def _create(self, path: str, version: str, kind: str, name: str, spec: Item) -> Item:
        metadata = {"name": name, "labels": {_LABEL: self.name}, "ownerReferences": self._owners}

        def attempt() -> Item:
            try:
                return self._api.call(
                    "POST", path, {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
                )
            except Denied as denied:
                # Admission also answers 403 if its own read of etcd has failed.
                if denied.status == 403 and "etcdserver:" not in denied.words:
                    raise Failure(f"The cluster refuses the probe's {kind}: {denied.words}.") from None
                if denied.status != 409:
                    raise
                return self._api.call("GET", f"{path}/{name}")  # The name is random, so an earlier attempt made it.

        return poll_until(attempt, Wait(self._progress, _CALL_SECONDS, remedy=""))

    def _remove(self, uid: str) -> None:
        def is_ours() -> bool:
            return bool((job := self._api.find(path)) and job["metadata"]["uid"] == uid)

        def attempt() -> None:
            if is_ours():
                self._api.find(path, "DELETE", {"propagationPolicy": "Foreground", "preconditions": {"uid": uid}})
                raise NotYet("the probe's pods to end")

        path = f"{_JOBS}/{self.name}"
        try:
            poll_until(attempt, Wait(self._progress, _REMOVAL_SECONDS, ""), 1)
        except Failure as failure:
            self._progress.warn(f"{failure}Kubernetes goes on to delete the Job kube-system/{self.name} by itself.")


def _pod(arguments: Sequence[str]) -> Item:
    script = files("clusterwright_cli.status").joinpath("probe_pod.py").read_text("utf-8")
    container: Item = {
        "name": "probe",
        "image": PYTHON_IMAGE,
        "command": ["python3", "-c", script, *arguments],
        # With no request it fits on a full node.
        "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"memory": "128Mi"}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    if arguments[0] == "serve":
        container["readinessProbe"] = {"tcpSocket": {"port": PORT}, "periodSeconds": 1}
    if arguments[0] == "volume":
        container["volumeMounts"] = [{"name": "volume", "mountPath": MOUNT}]
    identity = {"runAsNonRoot": True, "runAsUser": _NOBODY, "runAsGroup": _NOBODY, "fsGroup": _NOBODY}
    return {
        "containers": [container],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
        "tolerations": [{"operator": "Exists"}],
        "securityContext": {**identity, "seccompProfile": {"type": "RuntimeDefault"}},
    }

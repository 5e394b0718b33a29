"""Installs or upgrades one add-on: list its objects, apply them, wait until they are healthy, and prune."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from clusterwright.addons.addon import CNI
from clusterwright.addons.content import secrets_of
from clusterwright.addons.objects import Key, keyed, summary_of
from clusterwright.addons.redaction import without_secrets
from clusterwright.contract.addons import AddonWork, Chart, DownloadPart, Summary
from clusterwright.spec import SpecError
from clusterwright_provider.addons.applying import apply_objects
from clusterwright_provider.addons.charts import render
from clusterwright_provider.addons.downloads import earlier_objects, objects_of
from clusterwright_provider.addons.health import await_healthy, await_steady
from clusterwright_provider.addons.helm import helm
from clusterwright_provider.addons.images import set_version
from clusterwright_provider.addons.inventory import KUBECTL, MANAGER, PLANNED, Inventory, inventories, managers_of
from clusterwright_provider.addons.namespaces import prepare_namespace
from clusterwright_provider.addons.pruning import in_no_other_addon, prune
from clusterwright_provider.addons.releases import Release
from clusterwright_provider.addons.session import CORRECT_IT, Session
from clusterwright_provider.addons.troubles import events_of
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.kubernetes.api import Item


def install(work: AddonWork, progress: Progress) -> Summary:
    installation, content = _Installation(work, progress), work["content"]
    with installation.explained():
        if "chart" in content:
            return installation.of_chart(content["chart"])
        return installation.of_image() if "image" in content else installation.of_manifests(work["earlier"])


class _Installation:
    def __init__(self, work: AddonWork, progress: Progress) -> None:
        self._work, self._content, self._rules = work, work["content"], work["rules"]
        self._addon, self._namespace = self._content["addon"], self._content["namespace"]
        self._session = Session(work["kubeconfig"], progress, self._rules["seconds"], CORRECT_IT)
        self._objects: Mapping[str, Item] = {}  # those whose events may explain a failure

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (Failure, SpecError) as error:
            self._session.progress.stop_if_cancelled()
            message = f"The add-on {self._addon} failed. {error}{events_of(self._session.api, self._objects)}"
            raise Failure(without_secrets(message, secrets_of(self._content))) from None

    def of_image(self) -> Summary:
        self._objects = self._session.poll(partial(set_version, self._session.api, self._content["image"]))
        await_healthy(self._session, self._objects)
        return summary_of([], self._namespace)

    def of_manifests(self, earlier: Summary) -> Summary:
        session, objects = self._session, objects_of(self._addon, self._content["manifests"])
        inventory, keys = self._inventory(), [key for key, _ in keyed(objects, self._namespace)]
        if self._rules["upgradesOnly"]:
            self._require_running([key for key in keys if key.kind == "DaemonSet"])
        if self._rules["sharesKubectl"] and not inventory.objects:
            adopt(session, inventory, earlier, self._work["unreadCni"])
        self._prepare_namespace(is_needed=any(key.namespace == self._namespace for key in keys))
        self._objects = apply_objects(session, inventory, objects, self._rules)
        if self._rules["waits"]:
            await_healthy(session, self._objects)
        self._await_steady()
        self._prune(inventory, self._objects)
        return summary_of(objects, self._namespace)

    def of_chart(self, chart: Chart) -> Summary:
        session = self._session
        with helm(session.kubeconfig, chart["secrets"]) as program:
            rendered = render(program, self._addon, chart, self._namespace, self._work["apis"])
            if (release := Release(session, program, chart["release"], self._namespace)).is_foreign():
                raise Failure(
                    f"The Helm release {self._namespace}/{chart['release']} exists already, and is not an add-on's, so "
                    "it is left as it is. Uninstall it, or give the add-on another name."
                )
            self._objects = {str(key): item for key, item in keyed(rendered.objects, self._namespace)}
            inventory = self._inventory()
            inventory.release, inventory.released = chart["release"], sorted({*inventory.released, *self._objects})
            session.poll(partial(inventory.save, session.api))
            self._prepare_namespace(is_needed=True)
            crds = apply_objects(
                session, inventory, [crd for crd in rendered.crds if self._may_apply(crd)], self._rules
            )
            await_healthy(session, crds)
            release.upgrade(rendered, chart["values"], self._rules, self._objects)
            self._await_steady()
            current = release.keys()
            prune(
                session,
                in_no_other_addon(set(inventory.released) - set(current), self._work["elsewhere"]),
                release.made,
            )
        inventory.released = current
        self._prune(inventory, crds)
        return summary_of([*rendered.crds, *rendered.objects], self._namespace)

    def _await_steady(self) -> None:
        """Only the entries of `addons` get this longer wait. The cluster's own parts are known programs."""
        if self._rules["waits"] and self._addon.startswith("addons."):
            await_steady(self._session, self._objects)

    def _may_apply(self, crd: Item) -> bool:
        """Like Helm, we leave a CRD alone that someone else has installed."""
        location = self._session.poll(partial(self._session.discovery.of_object, crd, self._namespace))
        live = location and self._session.poll(partial(self._session.api.find, location.path))
        if live and MANAGER not in managers_of(live):
            self._session.progress.note(
                f"left as it is, as someone else made it: {crd['kind']} {crd['metadata']['name']}"
            )
            return False
        return True

    def _inventory(self) -> Inventory:
        found = self._session.poll(partial(inventories, self._session.api)).get(self._addon) or Inventory(self._addon)
        if found.release and (found.release, found.namespace) != (
            self._content.get("chart", {}).get("release"),
            self._namespace,
        ):
            raise Failure(
                f"Its earlier release, {found.namespace}/{found.release}, is still installed. "
                "Remove the add-on, run `pulumi up`, and add it again."
            )
        if found.namespace not in ("", self._namespace):
            self._session.poll(
                partial(prepare_namespace, self._session.api, self._addon, found.namespace, "", is_needed=False)
            )
        found.namespace, found.manager = self._namespace, KUBECTL if self._rules["sharesKubectl"] else MANAGER
        found.after, found.seconds = list(self._rules["after"]), self._rules["seconds"]
        return found

    def _prepare_namespace(self, *, is_needed: bool) -> None:
        level = self._rules["podSecurity"]
        self._session.poll(
            partial(prepare_namespace, self._session.api, self._addon, self._namespace, level, is_needed=is_needed)
        )

    def _require_running(self, daemon_sets: list[Key]) -> None:
        paths = [f"/apis/apps/v1/namespaces/{key.namespace}/daemonsets/{key.name}" for key in daemon_sets]
        if paths and not any(self._session.poll(partial(self._session.api.find, path)) for path in paths):
            raise Failure(f"It is not the CNI that the cluster runs, which has no {daemon_sets[0]}. Change it back.")

    def _prune(self, inventory: Inventory, current: Mapping[str, Item]) -> None:
        """An object that is moving to another add-on stays listed here, as the proof that the other one may take it."""
        gone = in_no_other_addon([key for key in inventory.objects if key not in current], self._work["elsewhere"])
        prune(self._session, gone, inventory.owns)
        inventory.objects = {key: entry for key, entry in inventory.objects.items() if key not in gone}
        self._session.poll(partial(inventory.save, self._session.api))


def adopt(session: Session, inventory: Inventory, earlier: Summary, cni: Sequence[DownloadPart]) -> None:
    """Lists what the first control plane has applied, which left no inventory.

    A manifest may have restated an object of the CNI. Both had the same field manager, so only the CNI's file can tell.
    """
    if not (keys := earlier_objects(inventory.addon, earlier, inventory.namespace)):
        return
    try:
        of_cni = summary_of(objects_of(CNI, cni), "default")["objects"]
    except SpecError:
        session.progress.note(
            f"what the first control plane applied of {inventory.addon} is left for you to delete, because the CNI's "
            "manifest could not be downloaded to tell their objects apart"
        )
        return
    for key in in_no_other_addon(keys, of_cni):
        if location := session.poll(partial(session.discovery.of_key, Key.parse(key))):
            inventory.objects[str(location.key)] = PLANNED

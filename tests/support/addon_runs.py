"""Takes add-ons through the program's review and the plugin's resources, in this process and without an engine."""

import os
from contextlib import contextmanager
from unittest import mock

from clusterwright.addons.addon import Facts
from clusterwright.addons.content import content_of
from clusterwright.changes.summary.text import summary_of
from clusterwright.common import addon_review
from clusterwright.common.addons import addon_work, in_order, removal_work
from clusterwright.contract.addons import ADDON, REMOVAL
from clusterwright.engine.state import Recorded
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.resources.addons import PREVIEW, Addon, AddonRemoval
from tests.support.addons import helm_folder
from tests.support.planned import Stack
from tests.support.specs import powervs_spec


@contextmanager
def with_helm(folder, version=None):
    homes = {f"HELM_{kind}_HOME": str(folder / "helm" / kind) for kind in ("CACHE", "CONFIG", "DATA")}
    path = {"PATH": f"{helm_folder(version)}{os.pathsep}{os.environ['PATH']}", "NO_PROXY": "*", "no_proxy": "*"}
    with mock.patch.dict(os.environ, homes | path):
        yield


class AddonStack(Stack):
    """`notes` holds what the plugin has told the user. `on_status` is called whenever it says that it waits."""

    def __init__(self, project, kubeconfig="unused", first=None, *, is_older=False):
        """`is_older` makes a cluster whose first control plane has applied its manifests."""
        self.kubeconfig, self.notes, self.on_status = kubeconfig, [], lambda text: None
        super().__init__(first or powervs_spec(), {}, project)
        if is_older:
            del self.stored["addons"]
        self._apply(self.up())

    def preview(self, edit=None):
        plan = self.plan(edit)
        return "\n".join(summary_of(plan, self._review(plan).edits))

    def deploy(self, edit=None):
        """Returns the add-ons that were applied."""
        self._review(self.plan(edit))
        return self._apply(self.up())

    def _review(self, plan):
        with mock.patch.object(addon_review, "call_plugin", lambda _, asked: PREVIEW.answer(asked)):
            return addon_review.review_addons("c", plan, Recorded(self.records), self.secrets)

    def _apply(self, plan):
        review, self.notes = self._review(plan), []
        progress = Progress(self.on_status, self.notes.append, self.notes.append)
        for addon in in_order(plan.addons.wanted):
            if addon.field in review.due or addon.field not in review.recorded:
                content = content_of(addon, Facts(), self.secrets, plan.layout.spec.kubernetes.version)
                call = Call("urn", progress, 0, addon_work(plan, review, addon, self.kubeconfig, content))
                inputs = {"addon": addon.field, "source": addon.source, "serial": plan.addons.serial(addon.field)}
                self._record(
                    ADDON.name, f"c-{addon.field}", Addon().apply(call, review.recorded.get(addon.field), inputs)
                )
        if (removal := {"serial": plan.addons.record["removal"]}) != (
            Recorded(self.records).get(REMOVAL, "c") or {"serial": 0}
        ):
            call = Call("urn", progress, 0, removal_work(plan, review, self.kubeconfig))
            self._record(REMOVAL.name, "c", AddonRemoval().apply(call, None, removal))
        for gone in review.recorded.keys() - plan.addons.wanted.keys():
            del self.records[ADDON.token, f"c-{gone}"]
        return review.due

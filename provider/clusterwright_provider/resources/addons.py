"""The add-ons, and the step that uninstalls them. A preview or a delete never calls the cluster's API.

The modules that do the work are imported only when they are needed, because the Kubernetes client is slow to import.
"""

from clusterwright.contract.addons import (
    ADDON,
    PREVIEW_ADDONS,
    REMOVAL,
    AddonInputs,
    AddonOutputs,
    AddonWork,
    Answers,
    Questions,
    RemovalValues,
    RemovalWork,
)
from clusterwright_provider.base.resource import Call, Function, Resource, require


class Addon(Resource[AddonInputs, AddonOutputs, AddonWork]):
    contract = ADDON
    secrets = ("summary",)

    def diff(self, call: Call[AddonWork], olds: AddonOutputs, news: AddonInputs) -> list[str]:
        """The same add-on at another URL, or under other words in a later release, needs no work."""
        return [] if olds["serial"] == news["serial"] else super().diff(call, olds, news)

    def apply(self, call: Call[AddonWork], olds: AddonOutputs | None, news: AddonInputs) -> AddonOutputs:
        require(call.work, "content", "kubeconfig")
        from clusterwright_provider.addons.installing import install
        from clusterwright_provider.addons.previewing import summary_in_place

        content = call.work["content"]
        summary = summary_in_place(content) if call.work["isInPlace"] else install(call.work, call.progress)
        return {**news, "isChart": "chart" in content, "summary": summary}


class AddonRemoval(Resource[RemovalValues, RemovalValues, RemovalWork]):
    contract = REMOVAL

    def apply(self, call: Call[RemovalWork], olds: RemovalValues | None, news: RemovalValues) -> RemovalValues:
        require(call.work, "staying", "kubeconfig")
        from clusterwright_provider.addons.uninstalling import uninstall_the_rest

        uninstall_the_rest(call.work, call.progress)
        return news


def _preview(asked: Questions) -> Answers:
    from clusterwright_provider.addons.previewing import preview_addons

    return preview_addons(asked)


PREVIEW = Function(PREVIEW_ADDONS, _preview)

"""Uninstalls every add-on that has an inventory in the cluster and is not in the spec."""

from functools import partial
from graphlib import CycleError, TopologicalSorter

from clusterwright.contract.addons import RemovalWork
from clusterwright_provider.addons.helm import helm
from clusterwright_provider.addons.installing import adopt
from clusterwright_provider.addons.inventory import KUBECTL, Inventory, inventories
from clusterwright_provider.addons.namespaces import prepare_namespace
from clusterwright_provider.addons.pruning import in_no_other_addon, prune
from clusterwright_provider.addons.releases import Release
from clusterwright_provider.addons.session import Session
from clusterwright_provider.base.progress import Failure, Progress

_LISTING_SECONDS = 5 * 60
_ALWAYS_THERE = ("", "default", "kube-system")
_REMEDY = "Remove the cause, and run `pulumi up` again."


def uninstall_the_rest(work: RemovalWork, progress: Progress) -> None:
    session = Session(work["kubeconfig"], progress, _LISTING_SECONDS, _REMEDY)
    leaving = {
        key: found
        for key, found in session.poll(partial(inventories, session.api)).items()
        if key not in work["staying"]
    }
    # The first control plane leaves no inventory of what it applies.
    for addon in (addon for addon in work["leaving"] if addon not in leaving and not addon.startswith("addons.")):
        leaving[addon] = Inventory(addon, "default", manager=KUBECTL)
        adopt(session, leaving[addon], work["leaving"][addon], work["unreadCni"])
    for inventory in _in_order(leaving):
        try:
            _uninstall(Session(work["kubeconfig"], progress, inventory.seconds, _REMEDY), inventory, work)
        except Failure as failure:
            progress.stop_if_cancelled()
            raise Failure(f"The add-on {inventory.addon} could not be uninstalled. {failure}") from None
        stays = inventory.namespace not in _ALWAYS_THERE and session.poll(
            partial(session.api.find, f"/api/v1/namespaces/{inventory.namespace}")
        )
        progress.note(
            f"uninstalled {inventory.addon}" + (f". Its namespace, {inventory.namespace}, stays" if stays else "")
        )


def _in_order(leaving: dict[str, Inventory]) -> list[Inventory]:
    """An add-on goes before those that it came after."""
    try:
        order = list(TopologicalSorter({key: found.after for key, found in leaving.items()}).static_order())
    except CycleError:  # The inventories were written at different times.
        order = list(leaving)
    return [leaving[key] for key in reversed(order) if key in leaving]


def _uninstall(session: Session, inventory: Inventory, work: RemovalWork) -> None:
    if inventory.release:
        with helm(session.kubeconfig) as program:
            if not (release := Release(session, program, inventory.release, inventory.namespace)).is_foreign():
                release.uninstall()
                prune(session, in_no_other_addon(inventory.released, work["elsewhere"]), release.made)
    prune(session, in_no_other_addon(inventory.objects, work["elsewhere"]), inventory.owns)
    session.poll(partial(prepare_namespace, session.api, inventory.addon, inventory.namespace, "", is_needed=False))
    session.poll(partial(inventory.delete, session.api))

"""The error for machines that will not come up, with the remedy that fits them."""

from collections.abc import Sequence

from clusterwright.layout.names import listed
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.kubernetes.boot_watch import Casualty

START_AGAIN = (
    "correct the spec, and run `pulumi destroy` and then `pulumi up`. "
    "With `protect: true`, first run `pulumi state unprotect --all`."
)
_NO_CLUSTER = f"This machine was to start the cluster, so another one would have nothing to join: {START_AGAIN}"
_HALF_STARTED = f"The cluster has started, but may lack its first add-ons. If it holds nothing yet, {START_AGAIN}"
_REPLACE = "Correct the spec, or raise the machine's number under its group's `replace`, and run `pulumi up` again."
_HALTED = (
    "Start it and run `pulumi up` again, or raise its number under its group's `replace`. "
    "If it is gone, run `pulumi refresh` and then `pulumi up`."
)
_NO_PAYLOAD = (
    "Check its route to Secrets Manager, any proxy, and its role's permissions boundary. "
    "The machine goes on trying, so then run `pulumi up` again."
)


class BootFailure(Failure):
    """Its text is complete, so a wait adds no remedy of its own."""


def boot_failure(
    casualties: Sequence[Casualty], *, has_api: bool, is_new_cluster: bool = False, of_restore: str = ""
) -> BootFailure:
    """One machine is shown in full, since the others have mostly failed in the same way."""
    first, *others = sorted(casualties, key=lambda c: (not (c.boot and c.boot.is_founder), not c.machine.control_plane))
    more = [f"These have failed too: {listed([other.machine.name for other in others], 5)}."] if others else []
    return BootFailure("\n".join([str(first), *more, _remedy(first, has_api, is_new_cluster, of_restore)]))


def _remedy(casualty: Casualty, has_api: bool, is_new_cluster: bool, of_restore: str) -> str:
    if casualty.lacks_payload:
        return _NO_PAYLOAD
    if of_restore:
        return of_restore
    # Once `kubeadm init` has passed, the cluster may hold data, as after a restore.
    if (boot := casualty.boot) and boot.is_founder:
        if not (has_api or boot.step == "add-ons"):
            return _NO_CLUSTER
        if is_new_cluster:
            return _HALF_STARTED
    remedy = _REPLACE if casualty.boot else _HALTED
    if has_api:
        return remedy
    # No machine can be replaced without the API.
    if casualty.machine.control_plane:
        return (
            f"{remedy} A replacement needs the API, which does not answer. If the cluster has ever served, see "
            f"docs/recovery.md. If it never has, {START_AGAIN}"
        )
    return f"{remedy} The API does not answer yet, and that `up` will wait for it."

"""What a preview tells the user about each host that `up` would wipe, write or adopt."""

from collections.abc import Sequence

from clusterwright.metal.contract import Hints
from clusterwright.metal.root_disk import described
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.host_plan import HostPlan


def plan_notice(host: Host, plan: HostPlan, root: Hints, disk_names: Sequence[str], *, after_destroy: bool) -> str:
    """Returns an empty text if the plan touches no disk and adopts nothing."""
    parts = []
    if plan.adopts:
        parts.append("adopts it as it runs, since Ironic has lost its record")
    if plan.wipes:
        disks = ", ".join(disk_names)
        parts.append(f"wipes every disk{disks and f' ({disks})'}")
    if plan.erases_fully:
        parts.append("erases them fully, as it has been a control plane, which can take hours")
    if plan.writes:
        unnamed = "its only disk" if plan.rebuilds else "the smallest disk (rootDevice chooses another)"
        parts.append(
            f"writes {host.deployment['image']['url']} over {f'the disk with {described(root)}' if root else unnamed}"
        )
    if plan.rebuilds:
        parts.append("keeps any other disk")
    caveat = " If an interrupted destroy has left it off, it is deployed again." if after_destroy else ""
    return f"{host.name}: `up` {', and '.join(parts)}.{caveat if plan.adopts else ''}" if parts else ""


def leftover_keys_notice(host: Host) -> str:
    """For a control plane that is rebuilt as a worker."""
    return (
        f"{host.name} becomes a worker, and its root disk's free space may still hold the cluster's keys. "
        "It is fully erased when it leaves the cluster. To erase it now, make it a spare in one `up` first."
    )

"""Explains to the user why Ironic could not provision a host."""

from clusterwright_provider.base.progress import Failure

RUN_AGAIN = "run `pulumi up` again"
# Each of these is a pair of what happened and its remedy.
_BY_STATE = {
    "inspect failed": ("Inspection of {} failed", f"Fix that and {RUN_AGAIN}, or set the host's inspect: false."),
    "adopt failed": ("Ironic could not adopt the running host {}", f"It is untouched. Fix that, and {RUN_AGAIN}."),
    "clean failed": ("The wipe of {} failed", f"It is not used until a wipe succeeds: repair it, and {RUN_AGAIN}."),
    "deploy failed": ("Deploying {} failed", f"Check its image and rootDevice, and {RUN_AGAIN}."),
}
_BMC_FAILURE = ("Ironic cannot control {}", f"Check its bmc.address and that the BMC answers, and {RUN_AGAIN}.")
_LOGIN_FAILURE = ("The BMC of {} refused the login", f"Correct bmc.username or bmc.password, and {RUN_AGAIN}.")
_DISK_FAILURE = (
    "Deploying {} failed",
    "No disk was written. Give rootDevice the serialNumber or wwn that `lsblk` shows for the root disk, which can "
    f"differ from the BMC's, and {RUN_AGAIN}. If the host was being rebuilt, also raise its number under `replace`.",
)
_NO_CALLBACK = ("Timeout reached while cleaning", "Timeout reached while waiting for callback")
_RAMDISK_ADVICE = (
    "Ironic's ramdisk has not called back, so look at the host's console. The ramdisk must reach Ironic: by DHCP on an "
    "untagged port, or with the host's static address, which needs virtual media and a ramdisk built with Glean. If "
    "the hosts' own network does not reach Ironic, set metal.ramdiskNetwork: dhcp"
)


def with_advice(cause: str) -> str:
    """Adds to Ironic's own message where that alone would send the user to repair a host that is sound."""
    return f"{cause}. {_RAMDISK_ADVICE}" if any(words in cause for words in _NO_CALLBACK) else cause


def provisioning_failure(host_name: str, node_state: str, cause: str) -> Failure:
    """`cause` is Ironic's own message."""
    what, remedy = _LOGIN_FAILURE if "code 401" in cause else _BY_STATE.get(node_state, _BMC_FAILURE)
    if "No suitable device" in cause:
        what, remedy = _DISK_FAILURE
    if (explained := with_advice(cause)) != cause:
        remedy = f"Then {RUN_AGAIN}."
    return Failure(f"{what.format(host_name)}: {explained}. {remedy}")

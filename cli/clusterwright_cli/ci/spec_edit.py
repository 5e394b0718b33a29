"""Which edits of a spec may be previewed before anyone has reviewed them."""

from collections.abc import Iterator

from clusterwright.spec import MetalCluster, Spec

KeyPath = tuple[str, ...]

_MACHINE = (
    "type image rootDisk securityGroupIds instanceProfile sshKeys keyName "
    "processors processorType memoryGiB storageTier"
)
_GROUP = "count hosts version zones labels taints rollout replace revision kubeletArgs files preKubeadm postKubeadm"
# By block, the keys that decide neither where a preview connects nor whose credentials it uses. A key that is not
# listed gets no preview, so add a new one here once you have checked that. `*` stands for any name.
_PREVIEWABLE = {
    "": "name protect teardown",
    "api": "internal port allowedCidrs extraNames",
    "kubernetes": (
        "version podCidr serviceCidr waitForReady readyTimeout mirrors cni manifests "
        "apiServerArgs controllerManagerArgs schedulerArgs"
    ),
    "aws": "zones network tags iam.permissionsBoundary",
    "metal": "network cleaning bmc",
    "metal.hosts.*": "bootMac bmc address bootMode rootDevice networkData inspect wipeIfRunning",
    "machineDefaults": _MACHINE,
    "controlPlane": _GROUP,
    "controlPlane.machine": _MACHINE,
    "pools.*": _GROUP,
    "pools.*.machine": _MACHINE,
}
_PATTERNS = [f"{block}.{key}".strip(".").split(".") for block, keys in _PREVIEWABLE.items() for key in keys.split()]


def objections_to(old: Spec, new: Spec) -> Iterator[str]:
    """Each says why this edit has to be merged before it may run with secrets."""
    before, after = dict(_leaves(_stated(old))), dict(_leaves(_stated(new)))
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) != after.get(path) and not any(_is_below(path, pattern) for pattern in _PATTERNS):
            yield f"{'.'.join(path)} changes, which can decide where credentials are sent"
    known = {use for _, use in _uses_of_secrets(old)}
    for field, use in _uses_of_secrets(new):
        if use not in known:
            yield f"{field} sends a secret where the default branch does not"


def _stated(spec: Spec) -> object:
    return spec.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _leaves(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value


def _is_below(path: KeyPath, pattern: list[str]) -> bool:
    return len(path) >= len(pattern) and all(wanted in ("*", part) for wanted, part in zip(pattern, path, strict=False))


def _uses_of_secrets(spec: Spec) -> Iterator[tuple[str, object]]:
    """Each field that uses a secret, with what that use amounts to. Another pool may repeat a use that exists."""
    for field, key in spec.secret_references():
        yield field, (field.rpartition(".")[2], key)
    if isinstance(spec, MetalCluster):
        for name, host in spec.metal.hosts.items():
            if bmc := spec.metal.bmc_of(host):
                yield f"metal.hosts.{name}.bmc", bmc.model_dump_json()

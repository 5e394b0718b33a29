"""Converts the flags of the control plane's components and of the kubelet."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Entry, kept
from clusterwright_cli.convert.fields import Fields

_COMPONENTS = ("apiServer", "controllerManager", "scheduler")
COMPONENT_KEYS = tuple(f"{component}Args" for component in _COMPONENTS)
TEMPLATED = "it is a cloud-init template, and Clusterwright keeps text as it is"
SET_BY_CLUSTERWRIGHT = "Clusterwright sets it"
FOR_THE_CLOUD_PROVIDER = ("cloud-provider", "cloud-config", "external-cloud-volume-plugin")

_NAMES_AN_INPUT = re.compile(r"(file|config|conf|key|cert|certificate|bin-dir)$")
# Every machine has these files, and kubeadm lets the components that use them see them.
_ALWAYS_THERE = re.compile(
    r"/etc/kubernetes/(pki/(ca|sa|apiserver[\w-]*|front-proxy-\w+|etcd/[\w-]+)\.(crt|key|pub)|[\w-]+\.conf)"
    r"|/(etc/ssl/certs|etc/pki|etc/ca-certificates|usr/share/ca-certificates)/.*"
    r"|/etc/resolv\.conf|/run/systemd/resolve/.*|/var/lib/kubelet/(config\.yaml|pki/.*)"
)
# If one of these flags is dropped, the flags that begin with its prefix would stop the component, or do nothing.
_FAMILIES: dict[str, str | tuple[str, ...]] = {
    "audit-policy-file": "audit-",
    "audit-webhook-config-file": "audit-webhook-",
    "authentication-token-webhook-config-file": "authentication-token-webhook-",
    "authorization-webhook-config-file": "authorization-",
    "encryption-provider-config": "encryption-provider-",
    **dict.fromkeys(("image-credential-provider-config", "image-credential-provider-bin-dir"), "image-credential-"),
    **dict.fromkeys(("oidc-issuer-url", "oidc-client-id"), "oidc-"),
    **dict.fromkeys(("tls-cert-file", "tls-private-key-file"), ("tls-cert-file", "tls-private-key-file")),
}


class Flag(NamedTuple):
    name: str
    value: str
    source: Fields


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def flags_in(given: Fields, *, repeatable: Collection[str] = ()) -> Iterator[Flag]:
    """Yields the flags, which are a map in v1beta1 and a list in later versions. Of a repeated flag, the last wins."""
    if isinstance(given.value, list):
        flags = [Flag(item.at("name").take(), item.at("value").take(), item) for item in given.each()]
    else:
        flags = [Flag(name, item.take(), item) for name, item in given.entries().items()]
    last = {flag.name: flag for flag in flags}
    for flag in flags:
        if flag.name in FOR_THE_CLOUD_PROVIDER:
            flag.source.drop(f"{flag.name}: Clusterwright sets up the cloud controller itself")
        elif last[flag.name] is not flag and flag.name not in repeatable:
            flag.source.drop(f"{flag.name}: a flag has one value here, and the last was kept")
        else:
            yield flag


def offer_component_flags(draft: Draft, configuration: Fields) -> None:
    for component in _COMPONENTS:
        volumes = configuration.at(f"{component}.extraVolumes").each()
        mounts = {
            in_pod: volume.at("hostPath").peek().rstrip("/") or in_pod
            for volume in volumes
            if (in_pod := volume.at("mountPath").peek().rstrip("/"))
        }
        for volume in volumes:
            volume.drop("Clusterwright mounts only the files that a flag names")
        for name, value, source in flags_in(configuration.at(f"{component}.extraArgs")):
            mount = max((mount for mount in mounts if f"{value}/".startswith(f"{mount}/")), key=len, default=None)
            # Here a file has the same path in the pod as on the machine.
            on_machine = value if mount is None else mounts[mount] + value.removeprefix(mount)
            entry = draft.offer(draft.spec["kubernetes"], f"{component}Args", name, on_machine, source)
            if is_template(value):
                entry.drop(TEMPLATED)
            elif mount and name != "audit-log-path" and not _NAMES_AN_INPUT.search(name):
                entry.drop("it needs a folder from extraVolumes")


def drop_flags_without_their_files(
    flags: list[Entry], written: set[str], lost: set[str], code: str, *, has_stock_image: bool
) -> None:
    """`written` and `lost` are the paths of the kept and the dropped files. `code` is all that runs at boot."""
    for flag in kept(flags):
        path = flag.value
        if path in lost:
            flag.drop(f"it needs {path}, which is not written")
        elif path.startswith("/") and _NAMES_AN_INPUT.search(flag.name) and not _ALWAYS_THERE.fullmatch(path):
            is_written = path in code or any(f"{file}/".startswith(f"{path.rstrip('/')}/") for file in written)
            # An image of the user's own may hold a kubelet's files, such as a credential provider.
            if not is_written and (has_stock_image or flag.key != "kubeletArgs"):
                flag.drop("it names a file that nothing writes; add that to files, and then the flag")
    for head in [flag for flag in flags if flag.reason and flag.name in _FAMILIES]:
        for flag in kept(flags):
            if flag.key == head.key and flag.name.startswith(_FAMILIES[head.name]):
                flag.drop(f"it goes with {head.name}")


def files_that_need_a_volume(draft: Draft, configuration: Fields, files: list[Entry]) -> Iterator[str]:
    """Yields a task for each file that a flag names, and that itself names something in a dropped volume."""
    contents = {file.name: str(file.value["content"]) for file in kept(files)}
    for component in _COMPONENTS:
        volumes = configuration.at(f"{component}.extraVolumes").each()
        mounts = tuple(filter(None, (volume.at("mountPath").peek() for volume in volumes)))
        for flag in kept(draft.offered(draft.spec["kubernetes"], f"{component}Args")):
            named = re.findall(r"/[\w./-]+", contents.get(flag.value, ""))
            for path in (path for path in named if path not in contents and path.startswith(mounts)):
                yield (
                    f"kubernetes.{component}Args.{flag.name}: its file names {path}, which was in one of the "
                    "extraVolumes; the pod sees only what is in controlPlane.files, at its path there"
                )

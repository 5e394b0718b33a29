"""Converts the flags of the control plane's components and of the kubelet."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from clusterwright_cli.convert import mounts
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Block, Entry, kept
from clusterwright_cli.convert.fields import Fields

_PLACES = {**{f"{component}Args": component for component in mounts.COMPONENTS}, "etcdArgs": "etcd.local"}
COMPONENT_KEYS = tuple(_PLACES)
TEMPLATED = "it is a cloud-init template, and Clusterwright keeps text as it is"
SET_BY_CLUSTERWRIGHT = "Clusterwright sets it"
FOR_THE_CLOUD_PROVIDER = ("cloud-provider", "cloud-config", "external-cloud-volume-plugin")

_NAMES_AN_INPUT = re.compile(r"(file|File|config|conf|key|cert|certificate|bin-dir)$")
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
    **dict.fromkeys(("tlsCertFile", "tlsPrivateKeyFile"), ("tlsCertFile", "tlsPrivateKeyFile")),
}


class Flag(NamedTuple):
    """A flag with all of its repeats. They stay or go together, as a part of them would mean something else."""

    name: str
    values: list[str]
    sources: list[Fields]

    def offer(self, draft: Draft, owner: Block, key: str) -> Entry:
        entry = draft.offer(owner, key, self.name, self.values if self.values[1:] else self.values[0], self.sources[0])
        entry.more_sources = self.sources[1:]
        return entry


def is_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def flags_in(given: Fields) -> Iterator[Flag]:
    """Yields the flags, which are a map in v1beta1 and a list in later versions."""
    if isinstance(given.value, list):
        stated = [(item.at("name").take(), item.at("value").take(), item) for item in given.each()]
    else:
        stated = [(name, item.take(), item) for name, item in given.entries().items()]
    flags: dict[str, Flag] = {}
    for name, value, source in stated:
        if name in FOR_THE_CLOUD_PROVIDER:
            source.drop(f"{name}: Clusterwright sets up the cloud controller itself")
        else:
            flag = flags.setdefault(name, Flag(name, [], []))
            flag.values.append(value)
            flag.sources.append(source)
    yield from flags.values()


def offer_component_flags(draft: Draft, configuration: Fields) -> None:
    for key, place in _PLACES.items():
        for flag in flags_in(configuration.at(f"{place}.extraArgs")):
            entry = flag.offer(draft, draft.spec["kubernetes"], key)
            if any(map(is_template, flag.values)):
                entry.drop(TEMPLATED)


def _texts(flag: Entry) -> list[str]:
    return [one for one in (flag.value if isinstance(flag.value, list) else [flag.value]) if isinstance(one, str)]


def drop_flags_without_their_files(
    flags: list[Entry], volumes: list[Entry], written: set[str], lost: set[str], code: str, *, has_stock_image: bool
) -> None:
    """`written` and `lost` are the paths of the kept and the dropped files. `code` is all that runs at boot."""
    for flag, value in [(one, text) for one in kept(flags) for text in _texts(one)]:
        mount, is_input = mounts.holding(volumes, flag.key, value), _NAMES_AN_INPUT.search(flag.name)
        path = mounts.on_machine(mount, value) if mount else value
        if path in lost:
            flag.drop(f"it needs {path}, which is not written")
        # With no mount, a pod still gets an input and the audit log's folder, but only at their paths on the machine.
        elif mount and mount.reason and (path != value or not (is_input or flag.name == "audit-log-path")):
            flag.drop("it needs one of the extraVolumes, which is dropped")
        elif path.startswith("/") and is_input and not _ALWAYS_THERE.fullmatch(path):
            is_written = path in code or any(f"{file}/".startswith(f"{path.rstrip('/')}/") for file in written)
            # An image of the user's own may hold the file. A kubelet sees all of the machine, and a pod its mounts.
            is_in_sight = flag.key.startswith("kubelet") or (mount and not mount.reason)
            if not is_written and (has_stock_image or not is_in_sight):
                flag.drop("it names a file that nothing writes; add that to files, and then the flag")
    for head in [flag for flag in flags if flag.reason and flag.name in _FAMILIES]:
        for flag in kept(flags):
            if flag.key == head.key and flag.name.startswith(_FAMILIES[head.name]):
                flag.drop(f"it goes with {head.name}")


def files_that_need_a_volume(draft: Draft, files: list[Entry]) -> Iterator[str]:
    """Yields a task for each file that a flag names, and that itself names something in a dropped volume."""
    contents = {file.name: str(file.value["content"]) for file in kept(files)}
    volumes = draft.offered(draft.spec["kubernetes"], "mounts")
    for flag in kept(draft.offered(draft.spec["kubernetes"], *COMPONENT_KEYS)):
        for value in _texts(flag):
            own = mounts.holding(volumes, flag.key, value)
            for path in re.findall(r"/[\w./-]+", contents.get(mounts.on_machine(own, value) if own else value, "")):
                if path not in contents and (mount := mounts.holding(volumes, flag.key, path)) and mount.reason:
                    yield (
                        f"kubernetes.{flag.key}.{flag.name}: its file names {path}, which was in one of the dropped "
                        "extraVolumes; if the pod needs it, add its folder to kubernetes.mounts"
                    )

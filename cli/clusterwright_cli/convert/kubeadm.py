"""Converts the settings of the kubeadm bootstrap provider, which are the same on every cloud."""

import base64
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from clusterwright.spec.base import Model
from clusterwright.spec.groups import Pool
from clusterwright.spec.yaml_text import LARGEST_FILE
from clusterwright_cli.convert.draft import Block, Draft, Verbatim
from clusterwright_cli.convert.fields import Fields

_COMPONENTS = ("apiServer", "controllerManager", "scheduler")
_TEMPLATED = "it is a cloud-init template, and Clusterwright keeps text as it is"
_SET_BY_CLUSTERWRIGHT = "Clusterwright sets it"
_SOCKETS = [f"{scheme}{run}/containerd/containerd.sock" for scheme in ("", "unix://") for run in ("/run", "/var/run")]


def cluster_settings(draft: Draft, kubeadm: Fields) -> None:
    configuration = kubeadm.at("clusterConfiguration")
    for component in _COMPONENTS:
        flags = _flags(configuration.at(f"{component}.extraArgs"))
        volumes = configuration.at(f"{component}.extraVolumes").each()
        mounts = tuple(filter(None, (volume.at("mountPath").peek() for volume in volumes)))
        for name in [name for name, flag in flags.items() if _value_of(flag).startswith(mounts)]:
            flags.pop(name).drop(f"{name}: it needs extraVolumes, and only /etc/kubernetes/pki is mounted here")
        draft.spec["kubernetes"][f"{component}Args"] = Verbatim({name: _taken(flag) for name, flag in flags.items()})
    draft.spec["api"]["extraNames"] = [name.take() for name in configuration.at("apiServer.certSANs").each()]


def node_settings(draft: Draft, kubeadm: Fields, *, is_pool: bool) -> Block:
    if kubeadm.at("format").take() not in ("", "cloud-config"):
        raise kubeadm.at("format").refusal("Clusterwright boots with cloud-init, and builds no Ignition machines")
    users = kubeadm.at("users").each()
    if keys := [key.take() for user in users for key in user.at("sshAuthorizedKeys").each()]:
        draft.assume("machine.sshKeys", "these keys let in the image's default user")
    if kubeadm.at("preKubeadmCommands", "postKubeadmCommands"):
        draft.assume("preKubeadm, postKubeadm", "each command succeeds; here one that fails stops the boot")
    if not is_pool and kubeadm.at("initConfiguration.nodeRegistration.taints").value == []:
        draft.assume("controlPlane", "it keeps its taint, in spite of `taints: []`, so workloads need a pool")
    return {
        "machine": {"sshKeys": list(dict.fromkeys(keys))},
        **_registration(kubeadm, is_pool=is_pool),
        "files": [block for file in kubeadm.at("files").each() if (block := _file(draft, file))],
        "preKubeadm": list(_commands(kubeadm.at("preKubeadmCommands"))),
        "postKubeadm": list(_commands(kubeadm.at("postKubeadmCommands"))),
    }


def runs_kube_vip(kubeadm: Fields) -> bool:
    return any("kube-vip" in file.at("path").peek() for file in kubeadm.at("files").each())


def _flags(given: Fields) -> dict[str, Fields]:
    """Returns the flags by name.

    They are a map in v1beta1, and a list in later versions. If a flag is repeated, the last one wins.
    """
    flags = (
        {item.at("name").peek(): item for item in given.each()} if isinstance(given.value, list) else given.entries()
    )
    for name, flag in list(flags.items()):
        if name == "cloud-provider":
            flags.pop(name).drop(f"{name}: {_SET_BY_CLUSTERWRIGHT}")
        elif _is_template(_value_of(flag)):
            flags.pop(name).drop(f"{name}: {_TEMPLATED}")
    return flags


def _value_of(flag: Fields) -> str:
    return (flag.at("value") if isinstance(flag.value, dict) else flag).peek()


def _taken(flag: Fields) -> str:
    flag.keep()
    return _value_of(flag)


def _registration(kubeadm: Fields, *, is_pool: bool) -> Block:
    """Returns the kubelet flags, labels and taints of a group.

    All control planes share one set of settings, so where initConfiguration and joinConfiguration differ,
    joinConfiguration wins.
    """
    settings: Block = {"kubeletArgs": Verbatim(), "labels": Verbatim(), "taints": []}
    seen: dict[str, str] = {}
    for stage in ("join",) if is_pool else ("join", "init"):
        registration = kubeadm.at(f"{stage}Configuration.nodeRegistration")
        registration.at("criSocket").take_if(*_SOCKETS)
        registration.at("name").drop(_SET_BY_CLUSTERWRIGHT)
        for name, flag in _flags(registration.at("kubeletExtraArgs")).items():
            value = _value_of(flag)
            key, items = _setting_for(name, value) if is_pool else ("kubeletArgs", {name: value})
            if seen.setdefault(name, value) != value:
                flag.drop(f"{name}: joinConfiguration has another value")
            elif reason := _objection({key: items}):
                flag.drop(f"{name}: {reason}")
            else:
                flag.keep()
                (settings[key].extend if key == "taints" else settings[key].update)(items)
        for taint in registration.at("taints").each() if is_pool else ():
            key, value, effect = (taint.at(part).take() for part in ("key", "value", "effect"))
            settings["taints"].append(f"{key}={value}:{effect}" if value else f"{key}:{effect}")
    return settings | {"taints": list(dict.fromkeys(settings["taints"]))}


def _setting_for(flag: str, value: str) -> tuple[str, Any]:
    items = [item.strip() for item in value.split(",") if item.strip()]
    if flag == "node-labels":
        return "labels", dict(item.partition("=")[::2] for item in items)
    return ("taints", items) if flag == "register-with-taints" else ("kubeletArgs", {flag: value})


def _objection(settings: Block) -> str:
    """Returns the reason why the spec would refuse these pool settings, or an empty string if they are valid."""
    model: type[Model] = Pool
    try:
        model.model_validate({"count": 0, **settings})
    except ValidationError as error:
        return error.errors()[0]["msg"].removeprefix("Value error, ")
    return ""


def _file(draft: Draft, file: Fields) -> Block | None:
    path, source, content = file.at("path").peek(), file.at("contentFrom.secret"), _decoded(file)
    reasons = {
        "Clusterwright runs kube-vip itself, for api.vip": "kube-vip" in path,
        "Clusterwright writes whole files; append in preKubeadm": file.at("append").is_true,
        "it is not UTF-8 text": content is None,
        _TEMPLATED: _is_template(file.at("content").peek()),
    }
    if reason := next((reason for reason, holds in reasons.items() if holds), None):
        file.drop(f"{path}: {reason}")
        return None
    file.at("owner").take_if("root", "root:root")
    for key in ("path", "content", "append", *(() if source else ("encoding",))):
        file.at(key).take()
    mode = file.at("permissions").take()
    text = draft.secret(source.at("name").take(), source.at("key").take()) if source else content
    return {"path": path, "content": text} | ({"mode": mode} if mode else {})


def _decoded(file: Fields) -> str | None:
    content, encoding = file.at("content").peek(), file.at("encoding").peek()
    if not encoding or not content:
        return content
    with suppress(ValueError, zlib.error):
        data = base64.b64decode(content)
        if "gzip" in encoding:
            data = zlib.decompressobj(zlib.MAX_WBITS + 16).decompress(data, LARGEST_FILE)
        return data.decode()
    return None


def _commands(commands: Fields) -> Iterator[str]:
    for command in commands.each():
        if _is_template(command.peek()):
            command.drop(_TEMPLATED)
        else:
            yield command.take()


def _is_template(text: str) -> bool:
    return "{{" in text or "{%" in text

"""Converts the settings of the kubeadm bootstrap provider, which are the same on every cloud."""

import base64
import zlib
from contextlib import suppress

from clusterwright.spec.yaml_text import LARGEST_FILE
from clusterwright_cli.convert import lacks
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import Entry
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.flags import TEMPLATED, is_template, offer_component_flags
from clusterwright_cli.convert.kubelet_patches import read_patches
from clusterwright_cli.convert.mounts import offer_mounts
from clusterwright_cli.convert.registration import Registration

_ENCODINGS = ("base64", "gzip+base64")
ETCDS_FOLDER = "/var/lib/etcd"


def read_cluster_settings(draft: Draft, kubeadm: Fields) -> None:
    configuration = kubeadm.at("clusterConfiguration")
    offer_component_flags(draft, configuration)
    offer_mounts(draft, configuration)
    for mount in draft.offered(draft.spec["kubernetes"], "mounts"):
        if is_template(mount.name + mount.value.get("hostPath", "")):
            mount.drop(TEMPLATED)
    if (folder := configuration.at("etcd.local.dataDir")).take().rstrip("/") != ETCDS_FOLDER:
        folder.drop(f"etcd's data is in {ETCDS_FOLDER}; to give it a disk, mount that there")
    for name in configuration.at("apiServer.certSANs").each():
        entry = draft.offer(draft.spec["api"], "extraNames", "", name.take().lower(), name)
        if is_template(entry.value):
            entry.drop(TEMPLATED)


def read_node_settings(draft: Draft, group: Group, machine_template: Fields, *, is_pool: bool) -> None:
    kubeadm = group.kubeadm
    if kubeadm.at("format").take() not in ("", "cloud-config"):
        raise kubeadm.at("format").refusal("Clusterwright boots with cloud-init, and builds no Ignition machines")
    group.block["machine"] = {}
    group.lacks.extend([lacks.CLUSTER_APIS_FILES, lacks.KUBE_VIP])
    _users(draft, group)
    Registration(draft, group, is_pool=is_pool).read(machine_template)
    files: dict[str, Entry] = {}
    for file in kubeadm.at("files").each():
        entry = _file(draft, group, file)
        if entry.name in files and not file.at("append").is_true:
            files[entry.name].drop("a later file has the same path")
        files[entry.name] = files.get(entry.name, entry) if file.at("append").is_true else entry
    read_patches(draft, group, is_pool=is_pool)
    for key in ("preKubeadm", "postKubeadm"):
        for command in kubeadm.at(f"{key}Commands").each():
            entry = draft.offer(group.block, key, "", command.take(), command)
            if is_template(entry.value):
                entry.drop(TEMPLATED)


def _users(draft: Draft, group: Group) -> None:
    for user in group.kubeadm.at("users").each():
        if (name := user.at("name").peek()) not in ("", "root"):
            group.lacks.append(lacks.user(name))
        user.at("name").drop("no user is created")
        for key in user.at("sshAuthorizedKeys").each():
            draft.offer(group.block["machine"], "sshKeys", "", key.take(), key)
            draft.assume("machine.sshKeys", "these keys let in the image's default user")


def _file(draft: Draft, group: Group, file: Fields) -> Entry:
    path, source, mode = file.at("path").take(), file.at("contentFrom.secret"), file.at("permissions").take()
    content = draft.secret(source.at("name").take(), source.at("key").take()) if source else _decoded(file)
    block = {"path": path, "content": content} | ({"mode": mode} if mode else {})
    entry = draft.offer(group.block, "files", path, block, file)
    file.at("owner").take_if("root", "root:root")
    file.at("contentFormat").take_if("Raw")
    if source:
        file.at("encoding").drop("store the decoded text as the secret")
    reasons = {
        "Clusterwright runs kube-vip itself, for api.vip": "kube-vip" in path,
        "Clusterwright writes whole files; append in preKubeadm": file.at("append").take_flag(),
        f"it is not UTF-8 text of at most {LARGEST_FILE // 1024**2} MiB": content is None,
        TEMPLATED: is_template(path + file.at("content").peek()),
        "it is a Go template, and Clusterwright keeps text as it is": file.at("contentFormat").peek() == "Template",
    }
    entry.drop(next((reason for reason, holds in reasons.items() if holds), ""))
    return entry


def _decoded(file: Fields) -> str | None:
    content, encoding = file.at("content").take(), file.at("encoding").take()
    if not encoding or not content:
        return content
    with suppress(ValueError, zlib.error):
        data = base64.b64decode(content)
        if encoding == "gzip+base64":
            data = (unpacker := zlib.decompressobj(zlib.MAX_WBITS + 16)).decompress(data, LARGEST_FILE)
            if not unpacker.eof:
                return None
        return data.decode() if encoding in _ENCODINGS else None
    return None

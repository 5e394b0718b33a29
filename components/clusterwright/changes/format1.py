"""The record's format 1, which release 0.1.0 wrote. Users' states and clouds hold it, so nothing here may change.

It has sections of fields, each with a text. A value at its default was left out, and a text of over 60 characters was
replaced by its digest. We cannot get such a value back, so it stays a digest, and `is_digest_of` compares with it.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from clusterwright.changes.keys import general_key
from clusterwright.changes.values import UNSET, as_text, digest, is_digest
from clusterwright.contract.record import MadeWith, StoredRecord, Value, Values
from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.values import COMPUTED

Fields = Mapping[str, str]

# The defaults of release 0.1.0. A cluster keeps these whatever the models' defaults become.
_GROUP: Values = {"kubeletArgs": {}, "files": UNSET, "preKubeadm": UNSET, "postKubeadm": UNSET, "revision": 0}
_POOL: Values = {"labels": {}, "taints": []}
_CONTROL_PLANE: Values = {
    "kubernetes.apiServerArgs": {},
    "kubernetes.controllerManagerArgs": {},
    "kubernetes.schedulerArgs": {},
    "api.extraNames": [],
}
_ANY_MACHINE: Values = {"sshKeys": [], "keyName": UNSET, "image": UNSET}
_MACHINE: Mapping[str, Values] = {
    "aws": {
        "type": UNSET,
        "rootDisk.sizeGiB": 40,
        "rootDisk.kmsKeyId": UNSET,
        "securityGroupIds": [],
        "instanceProfile": UNSET,
    },
    "powervs": {"type": "s1022", "processors": 0.25, "processorType": "shared", "memoryGiB": 4, "storageTier": "tier3"},
    "metal": {},
}
_HOST: Values = {"address": UNSET, "bootMode": "uefi", "rootDevice": {}}

# The last part of each key whose text is the value itself. Any other text is JSON, or a digest.
_TEXT_VALUES = {
    *("name", "region", "zone", "resourceGroup", "id", "vpcId", "cidr", "dnsServer", "podCidr", "serviceCidr", "cni"),
    *("version", "type", "keyName", "processorType", "storageTier", "address", "bootMode", "controllerApiKey"),
}
_VERSION, _KIND, _NETWORK_DATA, _OWN = " (Kubernetes version)", " (kind)", "the network data of ", "machine "
_NONE_MEANS_UNSET = ("api.vip", "powervs.controllerApiKey", "kubernetes.manifests")
_LONGEST_TEXT = 60


def upgrade(stored: Mapping[str, Any]) -> StoredRecord:
    """Returns a record of format 1 in format 2."""
    sections: Mapping[str, Fields] = stored["sections"]
    cloud = sections["fixed"]["cloud"]
    groups = {group: _machine_values(fields, cloud) for fields in sections.values() if (group := _group_of(fields))}
    machines = {
        name.removeprefix(_OWN): _machine_values(fields, cloud)
        for name, fields in sections.items()
        if name.startswith(_OWN)
    }
    return StoredRecord(
        format=2,
        cloud=cloud,
        apiRestricted="restricted" in sections,
        cluster=_cluster_values({**sections["fixed"], **sections["founded"], **sections["addOns"]}),
        groups=groups,
        machines=machines,
        madeWith=[
            MadeWith(
                settings=_machine_values(_with_comparable_disk(entry["settings"], sections), cloud), ids=entry["ids"]
            )
            for entry in stored.get("madeWith", ())
        ],
        change=stored.get("change", {"number": 0}),
    )


def _group_of(fields: Fields) -> str:
    """Only a group's fields have a version, and it is named after the group."""
    block = next((name.removesuffix(_VERSION) for name in fields if name.endswith(_VERSION)), "")
    return CONTROL_PLANE if block == "controlPlane" else block.removeprefix("pools.")


def _with_comparable_disk(made_with: Fields, sections: Mapping[str, Fields]) -> Fields:
    """Format 1 compared no part of `rootDisk` if its key was an Output. An edit that passed then must not roll now."""
    block = group_field(_group_of(made_with))
    name = f"{block}.machine.rootDisk"
    current = {key: text for key, text in sections.get(block, {}).items() if key == name}
    if COMPUTED not in made_with.get(name, "") + current.get(name, ""):
        return made_with
    return {key: text for key, text in made_with.items() if key != name} | current


def _parse(key: str, text: str) -> Value:
    # Under `replace`, the last part of a key is the name of a host, which could be any word.
    is_text = key.rpartition(".")[2] in _TEXT_VALUES and not general_key(key).startswith("GROUP.replace.")
    value: Value = text if is_text or is_digest(text) else json.loads(text)
    return value


def _cluster_values(fields: Fields) -> Values:
    values: dict[str, Value] = {}
    for name, text in fields.items():
        if name.endswith(_KIND):
            values[name.removesuffix(_KIND)] = text
        elif name == "aws.network":
            values["aws.network.cidr" if fields[name + _KIND] == "owned" else "aws.network.vpcId"] = text
        elif name.startswith("aws.network.subnets."):
            values[name] = dict(zip(("private", "public"), text.split(), strict=True))
        elif name == "api.host":  # Bare metal has either a virtual IP or a host, which may even be called "none".
            values[name] = text if fields["api.vip"] == "none" else UNSET
        elif (name, text) == ("metal.network.cidr", "DHCP") or (text == "none" and name in _NONE_MEANS_UNSET):
            values[name] = UNSET
        elif name == "api.vip":
            values[name] = dict(zip(("address", "publicAddress"), text.split(), strict=False))
        elif name != "cloud":
            values[name] = _parse(name, text)
    return values


def _machine_values(fields: Fields, cloud: str) -> Values:
    """Reads the fields of a group, of one machine, or of both together."""
    values = dict(_group_defaults(group, cloud)) if (group := _group_of(fields)) else {}
    for name, text in fields.items():
        if name.endswith(_VERSION):
            values[f"{name.removesuffix(_VERSION)}.version"] = text
        elif name.startswith(_NETWORK_DATA):
            host = f"metal.hosts.{name.removeprefix(_NETWORK_DATA)}"
            unstated = {f"{host}.{key}": default for key, default in _HOST.items()}
            values = unstated | values | {f"{host}.networkData": _parse(name, text)}
        elif name.endswith(".machine.rootDisk"):
            parts = dict.fromkeys(("sizeGiB", "kmsKeyId"), text) if is_digest(text) else json.loads(text)
            values |= {f"{name}.{part}": value for part, value in parts.items()}
        else:
            values[name] = _parse(name, text)
    return values


def _group_defaults(group: str, cloud: str) -> Values:
    block, is_control_plane = group_field(group), group == CONTROL_PLANE
    own = {**_GROUP, **({} if is_control_plane else _POOL)}
    own |= {f"machine.{key}": default for key, default in {**_ANY_MACHINE, **_MACHINE[cloud]}.items()}
    return {f"{block}.{key}": default for key, default in own.items()} | dict(
        _CONTROL_PLANE if is_control_plane else {}
    )


@cache
def defaults(cloud: str) -> Values:
    """Returns the default of each key of a machine that format 1 knew, by the key as the table writes it."""
    known = {**_group_defaults(CONTROL_PLANE, cloud), **_group_defaults("NAME", cloud)}
    known |= {f"metal.hosts.NAME.{key}": default for key, default in _HOST.items()}
    return {general_key(key): default for key, default in known.items()}


def fields_of(values: Values, cloud: str) -> Fields:
    """Returns the fields that format 1 had for a machine's values. Of the cluster's keys, only some come out right."""
    known_defaults, fields = defaults(cloud), dict[str, Any]()
    for key, value in values.items():
        if value == known_defaults.get(general_key(key)):
            continue
        name = _field_name(key)
        if name.endswith(".machine.rootDisk"):
            fields.setdefault(name, {})[key.rpartition(".")[2]] = value
        else:
            fields[name] = "none" if key in _NONE_MEANS_UNSET and value == UNSET else value
    return {name: _text(value) for name, value in fields.items()}


def is_digest_of(recorded: Value, key: str, values: Values, cloud: str) -> bool:
    """Tells whether format 1 would have stored this digest for the key's value in `values`."""
    return recorded == fields_of(values, cloud).get(_field_name(key))


def _field_name(key: str) -> str:
    general, (block, _, _) = general_key(key), key.rpartition(".")
    if general == "GROUP.version":
        return block + _VERSION
    if general == "metal.hosts.NAME.networkData":
        return _NETWORK_DATA + block.rpartition(".")[2]
    return block if general.startswith("MACHINE.rootDisk.") else key


def _text(value: object) -> str:
    text = as_text(value)
    return text if len(text) <= _LONGEST_TEXT or COMPUTED in text else digest(text)

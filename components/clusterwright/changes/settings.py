"""A cluster's settings as they are recorded: flat text, not a spec, so that no later check can refuse to read them.

Values at their default are left out, so that a release which adds a key changes no record.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clusterwright.layout.cluster import Group, Layout
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.values import COMPUTED, Version

Fields = Mapping[str, str]
Settings = dict[str, dict[str, str]]  # section, then field, then value

FIXED = "fixed"  # for the cluster's life
FOUNDED = "founded"  # once a control plane has existed
ADD_ONS = "addOns"
RESTRICTED = "restricted"  # present while a list keeps part of the internet from a public API
DEFAULT = "its default"
_VERSION = " (Kubernetes version)"
_LONGEST_VALUE = 60


def settings_of(layout: Layout[Any], manifests: Sequence[str]) -> Settings:
    """`manifests` holds each manifest's text, or the checksum of its download."""
    spec, kubernetes = layout.spec, layout.spec.kubernetes
    sections: dict[str, dict[str, Any]] = {
        FIXED: {
            "name": spec.name,
            "cloud": spec.cloud,
            "api.internal": spec.api.internal,
            "api.port": spec.api.port,
            **layout.fixed(),
        },
        FOUNDED: {
            **layout.founded(),
            "kubernetes.podCidr": str(kubernetes.pod_cidr),
            "kubernetes.serviceCidr": str(kubernetes.service_cidr),
            "kubernetes.cni": kubernetes.cni if isinstance(kubernetes.cni, str) else kubernetes.cni.sha256,
        },
        ADD_ONS: {"kubernetes.manifests": _digest(json.dumps(list(manifests))) if manifests else "none"},
        **{group_field(name): _group_settings(layout, group) for name, group in layout.groups.items()},
        **{
            _own_section(machine): own
            for group in layout.groups.values()
            for machine in group.zones
            if (own := _own_settings(layout, group, machine))
        },
    }
    allowed = [str(cidr) for cidr in spec.api.allowed_cidrs or ()]
    if allowed and ANYWHERE not in allowed and not spec.api.internal:
        sections[RESTRICTED] = {"api.allowedCidrs": "set"}
    return {name: {field: _text(value) for field, value in fields.items()} for name, fields in sections.items()}


def _group_settings(layout: Layout[Any], group: Group[Any]) -> dict[str, Any]:
    def stated(model: Any, prefix: str, **selection: Any) -> dict[str, Any]:
        values = model.model_dump(mode="json", by_alias=True, exclude_defaults=True, **selection)
        return {f"{prefix}.{key}": value for key, value in values.items()}

    field, spec = group_field(group.name), layout.spec
    settings = {
        field + _VERSION: str(group.version),
        **stated(group.machine, f"{field}.machine"),
        **stated(
            group.settings, field, exclude={"count", "machine", "zones", "version", "hosts", "rollout", "replace"}
        ),
    }
    if group.is_control_plane:
        arguments = {"api_server_args", "controller_manager_args", "scheduler_args"}
        settings |= stated(spec.kubernetes, "kubernetes", include=arguments)
        settings |= stated(spec.api, "api", include={"extra_names"})
    # Files and commands are the user's own text, which has no place in a preview or an error.
    private = (".files", ".preKubeadm", ".postKubeadm")
    return {key: _digest(_json(value)) if key.endswith(private) else value for key, value in settings.items()}


def boot_digest(settings: Settings, group: str) -> str:
    """Of the user's settings that a group's machines boot with."""
    sections = [group_field(group), FOUNDED, *([ADD_ONS] if group == CONTROL_PLANE else [])]
    return _digest(_json([settings[section] for section in sections]))


def _json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def _digest(text: str) -> str:
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def _text(value: Any) -> str:
    text = _json(value)
    return text if len(text) <= _LONGEST_VALUE or COMPUTED in text else _digest(text)


def settings_of_machine(settings: Mapping[str, Fields], group: str, machine: str) -> dict[str, str]:
    """All that the user has said of it. Empty if its group is unknown."""
    shared = settings.get(group_field(group))
    return {**shared, **settings.get(_own_section(machine), {})} if shared else {}


def digest_of(fields: Fields) -> str:
    return _digest(_json(fields))


def version_in(fields: Fields) -> Version | None:
    found = next((value for field, value in fields.items() if field.endswith(_VERSION)), None)
    return Version(*map(int, found.split("."))) if found else None


def differences(before: Fields, after: Fields) -> Iterator[tuple[str, str, str]]:
    """Each field with its old and new value. A value that only another resource knows cannot be compared."""
    for field in sorted(before.keys() | after.keys()):
        was, now = before.get(field, DEFAULT), after.get(field, DEFAULT)
        if was != now and COMPUTED not in was + now:
            yield field, was, now


def _own_section(machine: str) -> str:
    return f"machine {machine}"


def _own_settings(layout: Layout[Any], group: Group[Any], machine: str) -> dict[str, Any]:
    number = group.settings.replace.get(machine)
    return layout.particulars(machine) | ({f"{group_field(group.name)}.replace.{machine}": number} if number else {})

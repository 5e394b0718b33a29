"""What a conversion has gathered so far."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.manifests import Manifests

Block = dict[str, Any]


@dataclass(frozen=True)
class Group:
    """The control plane or a pool."""

    block: Block  # its part of the spec
    template: Fields  # the manifest for its infrastructure
    kubeadm: Fields
    failure_domain: Fields

    @property
    def machine(self) -> Fields:
        return self.template.at("spec.template.spec", "spec.awsLaunchTemplate")


@dataclass
class Draft:
    manifests: Manifests
    environment: Mapping[str, str]
    cluster: Fields
    spec: Block = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)  # the control plane first
    assumptions: list[str] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)  # by stack key, what the user is to store there

    def assume(self, key: str, text: str) -> None:
        self.assumptions.append(f"{key}: {text}")

    def secret(self, name: str, key: str) -> Block:
        """A reference to what that key of that Secret holds."""
        stack_key = "clusterwright:" + re.sub(r"[^\w.-]", "-", f"{name}-{key}", flags=re.ASCII)
        what = f"{key} of the Secret {name}"
        while self.secrets.setdefault(stack_key, what) != what:  # a-b with c, and a with b-c
            stack_key += "-2"
        return {"secret": stack_key}


def as_name(text: str) -> str:
    """Kubernetes allows dots, and longer names."""
    return text.replace(".", "-")[:63].strip("-")


def pruned(value: Any) -> Any:
    """Without the keys that have nothing to say."""
    if not isinstance(value, dict) or isinstance(value, Verbatim):
        return value
    kept = {key: pruned(item) for key, item in value.items()}
    return {key: item for key, item in kept.items() if item not in (None, "", {}, [])}


class Verbatim(dict[str, Any]):
    """A map whose empty values mean something, such as labels."""

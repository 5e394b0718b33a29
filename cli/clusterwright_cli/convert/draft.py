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

    block: Block  # the group's part of the spec
    template: Fields  # the manifest that describes the group's machines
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
    # Maps each stack key to a description of the secret that the user must store there.
    secrets: dict[str, str] = field(default_factory=dict)

    def assume(self, key: str, text: str) -> None:
        self.assumptions.append(f"{key}: {text}")

    def secret(self, name: str, key: str) -> Block:
        """Returns a `{secret: ...}` reference that stands for one key of the Kubernetes Secret `name`."""
        stack_key = "clusterwright:" + re.sub(r"[^\w.-]", "-", f"{name}-{key}", flags=re.ASCII)
        description = f"{key} of the Secret {name}"
        # Two pairs can give the same stack key, such as the Secret a-b with key c, and the Secret a with key b-c.
        while self.secrets.setdefault(stack_key, description) != description:
            stack_key += "-2"
        return {"secret": stack_key}


def as_name(text: str) -> str:
    """Turns a Kubernetes name, which may be longer or hold dots, into a DNS label."""
    return text.replace(".", "-")[:63].strip("-")


def pruned(value: Any) -> Any:
    """Returns the value without its empty keys, at any depth. A `Verbatim` map keeps its empty values."""
    if not isinstance(value, dict) or isinstance(value, Verbatim):
        return value
    kept = {key: pruned(item) for key, item in value.items()}
    return {key: item for key, item in kept.items() if item not in (None, "", {}, [])}


class Verbatim(dict[str, Any]):
    """A map whose empty values mean something, such as labels."""

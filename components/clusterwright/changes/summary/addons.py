"""What an edit does to one add-on, object by object."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from clusterwright.addons.addon import AGENT, CLOUD_CONTROLLER, Addon
from clusterwright.addons.objects import NEVER_DELETED, Key
from clusterwright.addons.redaction import without_secrets
from clusterwright.contract.addons import Digests
from clusterwright.layout.names import listed

_MOST_NAMED = 100


@dataclass(frozen=True)
class AddonEdit:
    field: str
    action: Literal["install", "update", "uninstall"]
    applies: str = ""  # a sentence on the objects that are added or changed, if they are known
    removes: str = ""  # the same for those that leave the add-on


def has_objects(addon: Addon) -> bool:
    """The controller's objects need the cloud's ids, and the agent's need the cluster's keys."""
    return not addon.image and addon.field not in (CLOUD_CONTROLLER, AGENT)


def applying(
    field: str, before: Digests | None, after: Digests | None, *, is_new: bool, secrets: Collection[str] = ()
) -> AddonEdit:
    """Give None for objects that are not known. A chart can make an object's name from any of its `secrets`."""
    action: Literal["install", "update"] = "install" if is_new else "update"
    if after is None:
        return AddonEdit(field, action)
    if not (before or is_new):
        return AddonEdit(field, action, _sentences({"applies": list(after)}, secrets))
    before = before or {}
    added = [key for key in after if key not in before]
    changed = [key for key in after if key in before and before[key] != after[key]]
    gone = _gone([key for key in before if key not in after], secrets)
    return AddonEdit(field, action, _sentences({"adds": added, "changes": changed}, secrets), gone)


def uninstalling(field: str, objects: Iterable[str] = (), secrets: Collection[str] = ()) -> AddonEdit:
    return AddonEdit(field, "uninstall", removes=_gone(list(objects), secrets))


def _gone(keys: Sequence[str], secrets: Collection[str]) -> str:
    left = [key for key in keys if Key.parse(key).kind in NEVER_DELETED]
    return _sentences({"removes": [key for key in keys if key not in left], "leaves in the cluster": left}, secrets)


def _sentences(keys: dict[str, list[str]], secrets: Collection[str]) -> str:
    said = (f" It {verb} {listed(sorted(map(_short, found)), _MOST_NAMED)}." for verb, found in keys.items() if found)
    return without_secrets("".join(said), secrets)


def _short(text: str) -> str:
    """Everyone knows Kubernetes' own kinds without their group."""
    key = Key.parse(text)
    return str(key._replace(group="")) if "." not in key.group or key.group.endswith(".k8s.io") else text

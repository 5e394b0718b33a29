"""What a preview tells the user about an add-on that changes."""

from clusterwright.addons.addon import Addon
from clusterwright.addons.objects import NEVER_DELETED, Key
from clusterwright.contract.addons import Digests
from clusterwright.layout.names import listed

_MOST_NAMED = 100


def change_notice(addon: Addon, before: Digests | None, after: Digests | None, *, is_new: bool) -> str:
    """Give None for objects that are not known."""
    heading = f"`up` {'installs' if is_new else 'updates'} {addon.field} ({addon.source})."
    if after is None:
        return heading
    if before is None:
        return _with_objects(heading, {"applies": list(after)})
    changed = [key for key in after if key in before and before[key] != after[key]]
    gone = [key for key in before if key not in after]
    return _with_objects(
        heading, {"adds": [key for key in after if key not in before], "changes": changed, **_gone(gone)}
    )


def removal_notice(field: str, before: Digests) -> str:
    return _with_objects(f"`up` uninstalls {field}.", _gone(list(before)))


def _gone(keys: list[str]) -> dict[str, list[str]]:
    left = [key for key in keys if Key.parse(key).kind in NEVER_DELETED]
    return {"removes": [key for key in keys if key not in left], "leaves in the cluster": left}


def _with_objects(heading: str, keys: dict[str, list[str]]) -> str:
    return "\n".join(
        [
            heading,
            *(
                f"  It {verb} {listed(sorted(map(_short, found)), _MOST_NAMED)}."
                for verb, found in keys.items()
                if found
            ),
        ]
    )


def _short(text: str) -> str:
    """Everyone knows Kubernetes' own kinds without their group."""
    key = Key.parse(text)
    return str(key._replace(group="")) if "." not in key.group or key.group.endswith(".k8s.io") else text

"""The namespace that an add-on is installed in."""

from clusterwright_provider.addons.inventory import MANAGER, apply, managers_of
from clusterwright_provider.kubernetes.api import Kubernetes


def prepare_namespace(api: Kubernetes, addon: str, name: str, level: str, *, is_needed: bool) -> None:
    """Creates it if it `is_needed`, and sets its Pod Security level. An empty `level` removes one that we have set.

    Each add-on has a field manager of its own here, so that the level stays for as long as any of them asks for it.
    """
    path, manager = f"/api/v1/namespaces/{name}", f"{MANAGER}-{addon}"
    live = api.find(path)
    if level or (manager in managers_of(live) if live else is_needed):
        labels = {f"pod-security.kubernetes.io/{mode}": level for mode in ("enforce", "warn") if level}
        metadata = {"name": name, **({"labels": labels} if labels else {})}
        apply(api, path, {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, manager)

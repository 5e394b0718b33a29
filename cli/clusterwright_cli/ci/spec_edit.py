"""Which edits of a spec may be previewed before anyone has reviewed them."""

from collections.abc import Iterator

from clusterwright.changes.keys import row_for
from clusterwright.changes.rows import Preview
from clusterwright.spec import MetalCluster, Spec
from clusterwright.spec.addons import RemoteChart, secrets_in
from clusterwright.spec.download import Download

KeyPath = tuple[str, ...]


def objections_to(old: Spec, new: Spec) -> Iterator[str]:
    """Yields each reason why this edit must be merged before it may be previewed with the stack's credentials."""
    before, after = dict(_leaves(_stated(old))), dict(_leaves(_stated(new)))
    for path in sorted(before.keys() | after.keys()):
        if before.get(path) != after.get(path) and not _is_safe(".".join(path)):
            yield f"{'.'.join(path)} changes, which can decide where credentials are sent"
    fetched = {place for _, place in _downloads(old)}
    yield from (
        f"{field} has the preview fetch from a new place" for field, place in _downloads(new) if place not in fetched
    )
    for name in charts_with_secrets(new):
        if new.addons[name] != old.addons.get(name):
            yield f"addons.{name} changes, and a chart could print the secrets among its values"
    known = {use for _, use in _uses_of_secrets(old)}
    for field, use in _uses_of_secrets(new):
        if use not in known:
            yield f"{field} sends a secret where the default branch does not"


def charts_with_secrets(spec: Spec) -> list[str]:
    return [name for name, addon in spec.addons.items() if any(secrets_in(addon.values, name))]


def _downloads(spec: Spec) -> Iterator[tuple[str, str]]:
    """Yields each field that a preview downloads, and from where. Another version from the same place is no news."""
    sources = {f"kubernetes.manifests[{index}]": source for index, source in enumerate(spec.kubernetes.manifests)}
    entries = {f"addons.{name}": addon.chart or addon.manifest for name, addon in spec.addons.items()}
    for field, source in {"kubernetes.cni": spec.kubernetes.cni, **sources, **entries}.items():
        if isinstance(source, Download):
            yield field, "/".join(source.url.split("/")[:3])
        elif isinstance(source, RemoteChart):
            yield field, source.repository


def _stated(spec: Spec) -> object:
    return spec.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _leaves(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, object]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value


def _is_safe(key: str) -> bool:
    row = row_for(key)
    return row is not None and row.preview is Preview.BEFORE_MERGE


def _uses_of_secrets(spec: Spec) -> Iterator[tuple[str, object]]:
    """Yields each field that uses a secret, and where the secret then goes. A new pool may repeat an existing use."""
    for field, key in spec.secret_references():
        yield field, (field if field.startswith("addons.") else field.rpartition(".")[2], key)
    if isinstance(spec, MetalCluster):
        for name, host in spec.metal.hosts.items():
            if bmc := spec.metal.bmc_of(host):
                yield f"metal.hosts.{name}.bmc", bmc.model_dump_json()

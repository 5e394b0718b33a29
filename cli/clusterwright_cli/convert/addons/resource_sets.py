"""Reads the objects that each `ClusterResourceSet` would apply, out of the ConfigMaps that it names."""

from collections.abc import Iterator
from dataclasses import dataclass

from clusterwright.addons.documents import Document
from clusterwright.addons.objects import Key, keyed, objects_in
from clusterwright.spec import SpecError
from clusterwright_cli.convert.addons.objects import is_text_of_a_secret
from clusterwright_cli.convert.addons.selection import selected
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.variables import Variables


@dataclass(eq=False)
class Resource:
    key: Key
    item: Document
    source: Fields  # the ConfigMap's entry that holds it
    variables: Variables  # those that were filled into that ConfigMap


@dataclass
class ResourceSet:
    document: Fields
    resources: list[Resource]
    secrets: list[str]  # the Secrets that it names, which are never read
    reconciles: bool


def read_resource_sets(draft: Draft) -> list[ResourceSet]:
    sets, read = [], set[int]()
    # Cluster API's controller lets an empty selector match nothing, unlike the Helm provider's.
    for document in selected(draft, "ClusterResourceSet", empty_selects_all=False):
        sets.append(found := ResourceSet(document, [], [], _reconciles(document.at("spec.strategy"))))
        for reference in document.at("spec.resources").each():
            if (kind := reference.at("kind").take()) == "Secret":
                found.secrets.append(reference.at("name").take())
            elif kind == "ConfigMap":
                config_map, variables = draft.manifests.config_map(reference, draft.cluster)
                if id(config_map) not in read:
                    read.add(id(config_map))
                    found.resources += _resources(config_map, variables)
            else:
                raise reference.at("kind").refusal("must be ConfigMap or Secret")
    return sets


def _reconciles(strategy: Fields) -> bool:
    if strategy.take() not in ("", "ApplyOnce", "Reconcile"):
        raise strategy.refusal("must be ApplyOnce or Reconcile")
    if strategy.peek() == "ApplyOnce":
        strategy.drop("an add-on is applied again when it changes, and uninstalled when it is removed")
    return strategy.peek() == "Reconcile"


def _resources(config_map: Fields, variables: Variables) -> Iterator[Resource]:
    if isinstance((data := config_map.at("data")).value, str):
        variables.refuse_unexpanded(within=data.value)
    for _, entry in sorted(data.entries().items()):  # Cluster API applies them in this order.
        for key, item in keyed(_objects(entry, variables), "default"):
            yield Resource(key, item, entry, variables)


def _objects(entry: Fields, variables: Variables) -> list[Document]:
    text = entry.take()
    try:
        # Cluster API also takes a bare list in JSON, which kubectl does not.
        is_list = text.lstrip().startswith("[")
        return objects_in(f'{{"kind": "List", "items": {text}}}' if is_list else text, str(entry))
    except SpecError:
        if is_text_of_a_secret(text):  # The parser's own words may quote the text.
            raise entry.refusal("cannot be read; remove its Secrets, which are not needed, to see the cause") from None
        variables.refuse_unexpanded(within=text)
        raise

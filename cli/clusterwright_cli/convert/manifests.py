"""Reads Cluster API's manifests, and follows the references between them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import decoded, load_manifest, read_limited
from clusterwright_cli.convert.config_maps import ConfigMapText, metadata_block
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.variables import Variables
from clusterwright_cli.errors import UsageError

_CURRENT = ("v1beta1", "v1beta2")
# Maps the prefix of a kind to the API versions that can be read, where those differ from _CURRENT.
_VERSIONS = {"IBMPowerVS": ("v1beta2", "v1beta3"), "BareMetalHost": ("v1alpha1",), "HelmChartProxy": ("v1alpha1",)}
_GROUPS = ("cluster.x-k8s.io", "metal3.io")
# Secrets are never parsed, so no error can quote them, and their variables need not be set. Nor is a ConfigMap, unless
# an add-on names it.
_NOT_PARSED = re.compile(r"""^kind: *["']?(Secret|ConfigMap)["']? *(?:#.*)?$""", re.MULTILINE)
# A Secret that is in a list, indented or written as JSON can be recognised only by parsing the document.
_MENTIONS_A_SECRET = re.compile(r"""kind["']? *:\s*["']?Secret(List)?\b""", re.IGNORECASE)
_OTHER_TOP_LEVEL_KIND = re.compile(r"""^kind: *["']?(?!(?i:\w*List|Secret)\b)\w""", re.MULTILINE)
# A manifest exported from a cluster is not a template: any ${NAME} in it is meant for a shell on the machine.
_EXPORTED = re.compile(r"""(?:^|[{,])[ \t]*["']?resourceVersion["']? *:""", re.MULTILINE)
_KIND = re.compile(r"^kind *:", re.MULTILINE)
_NAME = re.compile(r"^metadata:\n(?: .*\n)*? {1,4}name: *(\S+)", re.MULTILINE)


class Manifests:
    def __init__(self, files: Sequence[Path], environment: Mapping[str, str], *, expand: bool) -> None:
        self._documents: list[Fields] = []
        self._used: set[int] = set()
        self._config_maps: dict[int, ConfigMapText] = {}  # by their place among the documents
        self.variables, texts = Variables(environment), []
        for file in files:
            for line, text in _documents_in(file):
                is_template = expand and not _EXPORTED.search(text)
                if (unparsed := _NOT_PARSED.search(text)) and unparsed[1] == "ConfigMap":
                    is_template = expand and not _EXPORTED.search(metadata_block(text))
                    config_map = ConfigMapText(text, str(file), line, environment if is_template else None)
                    self._config_maps[len(self._documents)] = config_map
                    self._add(Fields("", config_map.identity()))
                elif unparsed:
                    name = Variables(environment).expand(found[1]) if (found := _NAME.search(text)) else ""
                    self._documents.append(Fields(f"{unparsed[1]}/{name.strip(chr(34))}", {"kind": unparsed[1]}))
                elif _MENTIONS_A_SECRET.search(text) and not _OTHER_TOP_LEVEL_KIND.search(text):
                    own_variables = Variables(environment)
                    self._add(_read_without_quoting(text, str(file), line, own_variables if is_template else None))
                    self.variables.used |= own_variables.used
                else:
                    texts.append((self.variables.expand(text) if is_template else text, str(file), line))
        try:
            for text, where, line in texts:
                self._add(_read(text, where, line))
        except (SpecError, UsageError):
            self.variables.refuse_unexpanded()  # An unset variable is the more likely cause, so report it first.
            raise
        if len({namespace_of(cluster) for cluster in self.all("Cluster")} - {""}) > 1:
            self._documents = [
                replace(document, title=f"{document.at('kind').peek()}/{full_name_of(document)}")
                if namespace_of(document)
                else document
                for document in self._documents
            ]

    def _add(self, document: Fields) -> None:
        if not document:
            return
        if not isinstance(document.value, dict) or not (kind := document.at("kind").peek()):
            raise document.refusal("this is no Kubernetes manifest, as it has no kind")
        if kind.endswith("List") and "items" in document.value:
            for item in document.at("items").each():
                self._add(item)
        else:
            self._documents.append(Fields(f"{kind}/{name_of(document)}", document.value))

    def all(self, kind: str, beside: Fields | None = None) -> list[Fields]:
        """Returns the manifests of a kind, limited to the namespace of `beside` if that is given.

        A manifest that states no namespace matches any.
        """
        return [
            document
            for document in self._documents
            if document.at("kind").peek() == kind
            and document.at("apiVersion").peek().partition("/")[0].endswith(_GROUPS)
            and (beside is None or _is_beside(document, beside))
        ]

    def follow(self, reference: Fields, beside: Fields, kind: str | None = None) -> Fields:
        stated, name = reference.at("kind").take(), reference.at("name").take()
        for key in ("apiVersion", "apiGroup"):
            reference.at(key).take()
        if not name:
            raise reference.refusal("is required; add it")
        # A reference that states a namespace is looked up there, whichever the Cluster is in.
        if namespace := reference.at("namespace").take():
            beside = Fields("", {"metadata": {"namespace": namespace}})
        found = [document for document in self.all(kind or stated, beside) if name_of(document) == name]
        if not found:
            raise reference.refusal(f"{kind or stated}/{name} is in none of these files; add its file")
        refuse_repeats(found)
        return self.use(found[0])

    def config_map(self, reference: Fields, beside: Fields) -> tuple[Fields, Variables]:
        """Returns the ConfigMap that `reference` names, with the variables that were filled into it."""
        if not (name := reference.at("name").take()):
            raise reference.at("name").refusal("is required; add it")
        found = {
            place: document
            for place, document in enumerate(self._documents)
            if (document.at("kind").peek(), name_of(document)) == ("ConfigMap", name) and _is_beside(document, beside)
        }
        if not found:
            raise reference.refusal(f"ConfigMap/{name} is in none of these files; add its file, or remove this entry")
        refuse_repeats(list(found.values()))
        (place,), variables = found, Variables({})
        if text := self._config_maps.pop(place, None):
            self._documents[place], variables = Fields(found[place].title, text.parse()), text.variables
            self.variables.used |= variables.used
        document = self._documents[place]
        document.at("apiVersion").take_if("v1")
        for key in ("kind", "metadata.name", "metadata.namespace"):
            document.at(key).take()
        self._used.add(id(document))
        return document, variables

    def use(self, document: Fields) -> Fields:
        kind, version = document.at("kind").take(), document.at("apiVersion")
        known = next((versions for start, versions in _VERSIONS.items() if kind.startswith(start)), _CURRENT)
        if version.take().rpartition("/")[2] not in known:
            raise version.refusal(f"{version.peek()} cannot be read; export it as {' or '.join(known)}")
        for key in ("name", "namespace"):
            document.at(f"metadata.{key}").take()
        self._used.add(id(document))
        return document

    def dropped(self) -> Iterator[str]:
        for document in self._documents:
            if id(document) in self._used or document.is_dropped:
                yield from document.dropped()
            else:
                is_secret = document.at("kind").peek() == "Secret"
                yield f"{document} ({'a Secret is never copied' if is_secret else 'the whole manifest'})"


def name_of(document: Fields) -> str:
    return document.at("metadata.name").peek()


def namespace_of(document: Fields) -> str:
    return document.at("metadata.namespace").peek()


def full_name_of(document: Fields) -> str:
    return f"{namespace_of(document)}/{name_of(document)}".removeprefix("/")


def _is_beside(document: Fields, other: Fields) -> bool:
    return len({namespace_of(document), namespace_of(other)} - {""}) <= 1


def refuse_repeats(documents: Sequence[Fields]) -> None:
    by_name = defaultdict(list)
    for document in documents:
        by_name[name_of(document)].append(document)
    for name, same in by_name.items():
        if len(same) > 1:
            title, namespaces = f"{same[0].at('kind').peek()}/{name}", sorted({*map(namespace_of, same)} - {""})
            if len(namespaces) > 1:
                raise UsageError(f"{title} is in {' and '.join(namespaces)}; give the Cluster a metadata.namespace.")
            raise UsageError(f"{title} is given more than once; keep one.")


def _read(text: str, where: str, line: int) -> Fields:
    return Fields(f"{where}, line {line}", load_manifest(text, where, line))


def _read_without_quoting(text: str, where: str, line: int, variables: Variables | None) -> Fields:
    """Parses a document that may hold a Secret. The usual errors are replaced, because they quote the text."""
    try:
        if variables:
            text = variables.expand(text)
            variables.refuse_unexpanded()
        return _read(text, where, line)
    except (SpecError, UsageError):
        message = "this document cannot be read; remove its Secrets, which are not needed, to see the cause"
        raise UsageError(f"{where}, line {line}: {message}.") from None


def _documents_in(file: Path) -> Iterator[tuple[int, str]]:
    """Yields each YAML document of the file, after the number of its first line."""
    text = re.sub("\r\n?", "\n", decoded(read_limited(file), str(file)))
    line = 1
    for document in re.split(r"^(?=---(?:\s|$))", text, flags=re.MULTILINE):
        # Secrets are never parsed, so a second manifest in the same document as a Secret would go unnoticed.
        if len(kinds := list(_KIND.finditer(document))) > 1:
            line += document.count("\n", 0, kinds[1].start())
            raise UsageError(f"{file}, line {line}: this is a second kind; put a line of --- between two manifests.")
        yield line, document
        line += document.count("\n")

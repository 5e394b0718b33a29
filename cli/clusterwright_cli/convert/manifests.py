"""Reads Cluster API's manifests, and follows the references between them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import load_yaml, read_limited
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.variables import Variables
from clusterwright_cli.errors import UsageError

_CURRENT = ("v1beta1", "v1beta2")
# Maps the prefix of a kind to the API versions that can be read, where those differ from _CURRENT.
_VERSIONS = {"IBMPowerVS": ("v1beta2", "v1beta3"), "BareMetalHost": ("v1alpha1",)}
_GROUPS = ("cluster.x-k8s.io", "metal3.io")
# Secrets and ConfigMaps are never parsed, so no error can quote them, and their variables need not be set.
_NEVER_PARSED = re.compile(r"""^kind: *["']?(Secret|ConfigMap)["']? *(?:#.*)?$""", re.MULTILINE)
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
        self.variables, texts = Variables(environment), []
        for file in files:
            for line, text in _documents_in(file):
                is_template = expand and not _EXPORTED.search(text)
                if unparsed := _NEVER_PARSED.search(text):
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

    def _add(self, document: Fields) -> None:
        if not document:
            return
        if not isinstance(document.value, dict) or not (kind := document.at("kind").peek()):
            raise document.refusal("this is no Kubernetes manifest, as it has no kind")
        if kind.endswith("List"):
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
            and (beside is None or len({_namespace_of(document), _namespace_of(beside)} - {""}) <= 1)
        ]

    def follow(self, reference: Fields, beside: Fields, kind: str | None = None) -> Fields:
        stated, name = reference.at("kind").take(), reference.at("name").take()
        for key in ("apiVersion", "apiGroup", "namespace"):
            reference.at(key).take()
        if not name:
            raise reference.refusal("is required; add it")
        found = [document for document in self.all(kind or stated, beside) if name_of(document) == name]
        if len(found) != 1:
            problem = "is given more than once; keep one" if found else "is in none of these files; add its file"
            raise reference.refusal(f"{kind or stated}/{name} {problem}")
        return self.use(found[0])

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


def _namespace_of(document: Fields) -> str:
    return document.at("metadata.namespace").peek()


def _read(text: str, where: str, line: int) -> Fields:
    """Parses a document, keeping numbers as text so that a serial number such as 1234E5 is not changed."""
    return Fields(f"{where}, line {line}", load_yaml(text, where, line, numbers_as_text=True))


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
    try:
        text = read_limited(file).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text; save it as that.") from None
    line = 1
    for document in re.split(r"^(?=---(?:\s|$))", text, flags=re.MULTILINE):
        # Secrets are never parsed, so a second manifest in the same document as a Secret would go unnoticed.
        if len(kinds := list(_KIND.finditer(document))) > 1:
            line += document.count("\n", 0, kinds[1].start())
            raise UsageError(f"{file}, line {line}: this is a second kind; put a line of --- between two manifests.")
        yield line, document
        line += document.count("\n")

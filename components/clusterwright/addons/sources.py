"""Reads the manifests, charts and values that add-ons name in the project."""

import hashlib
from pathlib import Path

from clusterwright.addons.addon import Manifest
from clusterwright.contract.addons import DownloadPart, TextPart
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.download import Download
from clusterwright.spec.project_files import files_under, project_path, read_project_bytes
from clusterwright.spec.yaml_text import decoded, load_objects

MOST_BYTES = 20 * 1024 * 1024  # for each add-on
_TOO_LARGE = "cannot be an add-on; split it"
_ENDINGS = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml")


def read_manifests(project: Path, field: str, source: str | Download) -> list[Manifest]:
    if isinstance(source, Download):
        return [DownloadPart(url=source.url, sha256=source.sha256, edits=[])]
    names = _names(project, field, source)
    if names != [source]:
        if any(Path(name).name in _KUSTOMIZATIONS for name in names):
            raise SpecError(
                [Problem(field, "is for Kustomize; give the output of `kubectl kustomize` instead", source)]
            )
        if Path(source, "Chart.yaml").as_posix() in names:
            raise SpecError([Problem(field, "is a Helm chart; give it as an add-on's chart instead", source)])
        if not (names := [name for name in names if name.lower().endswith(_ENDINGS)]):
            raise SpecError([Problem(field, f"has no file that ends in {', '.join(_ENDINGS)}; add one", source)])
    return [TextPart(where=name, text=_text(content, name)) for name, content in _read(project, field, names).items()]


def read_chart(project: Path, field: str, source: str) -> tuple[str, str]:
    """Returns the chart's absolute path, and a digest of its files."""
    remote = ". For a chart in a repository, write {repository: URL, name: …, version: …}"
    names, digest = _names(project, field, source, remote), hashlib.sha256()
    if not (
        Path(source, "Chart.yaml").as_posix() in names or (names == [source] and source.endswith((".tgz", ".tar.gz")))
    ):
        raise SpecError([Problem(field, "is no chart; name the folder that holds Chart.yaml, or a .tgz file", source)])
    for name, content in _read(project, field, names).items():
        # Git may check a text file out with other line endings, which changes nothing in the chart.
        digest.update(repr((str(Path(name).relative_to(source)), content.replace(b"\r\n", b"\n"))).encode())
    return str(project_path(project, source)), digest.hexdigest()


def read_values(project: Path, field: str, name: str) -> str:
    text = _text(_read(project, field, [name])[name], name)
    if not all(isinstance(document, dict | None) for document in load_objects(text, name)):
        raise SpecError([Problem(field, "must hold a map of keys and values", name)])
    return text


def _names(project: Path, field: str, source: str, if_missing: str = "") -> list[str]:
    try:
        if not (path := project_path(project, source)).exists():
            raise ValueError(
                f"cannot be read (No such file or directory); paths start at the project's folder{if_missing}"
            )
        return files_under(project, source) if path.is_dir() else [source]
    except ValueError as error:
        raise SpecError([Problem(field, str(error), source)]) from None


def _read(project: Path, field: str, names: list[str]) -> dict[str, bytes]:
    contents, total = dict[str, bytes](), 0
    for name in names:
        try:
            contents[name] = read_project_bytes(project, name, MOST_BYTES, _TOO_LARGE)
        except ValueError as error:
            raise SpecError([Problem(field, str(error), name)]) from None
        if (total := total + len(contents[name])) > MOST_BYTES:
            raise SpecError([Problem(field, f"its files have more than {MOST_BYTES} bytes, so it {_TOO_LARGE}")])
    return contents


def _text(content: bytes, name: str) -> str:
    return decoded(content, name).replace("\r\n", "\n")

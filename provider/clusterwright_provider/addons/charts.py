"""Fetches a chart, and renders it without a cluster."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from clusterwright.addons.objects import is_named, items_in
from clusterwright.contract.addons import Chart, RemoteChart
from clusterwright.spec import Problem, SpecError
from clusterwright_provider.addons.helm import Helm, HelmError
from clusterwright_provider.kubernetes.api import Item

_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
_archives: dict[tuple[str, ...], bytes] = {}  # so that a run installs the very archive that it has previewed


@dataclass(frozen=True)
class Rendered:
    arguments: list[str]  # give Helm the release, the chart and its values. `values` must be typed in
    crds: list[Item]  # from the chart's crds folder, which Helm itself would install once and never upgrade
    objects: list[Item]  # all the others, hooks included


def render(helm: Helm, addon: str, chart: Chart, namespace: str, apis: Sequence[str]) -> Rendered:
    """Raises SpecError if the chart is missing, or refuses its values."""
    location = chart["location"]
    path = location if isinstance(location, str) else _pull(helm, addon, location)
    (values_file := helm.folder / "values.yaml").write_text(chart["valuesFile"], encoding="utf-8")
    arguments = [chart["release"], path, f"--namespace={namespace}", f"--values={values_file}", "--values=-"]
    offline = [f"--kube-version={chart['kubeVersion']}", *(f"--api-versions={api}" for api in apis)]

    def template(*flags: str) -> list[tuple[str, str]]:
        """Returns the name and the text of each file."""
        try:
            text = helm.run("template", *arguments, *offline, *flags, "--skip-tests", typed=chart["values"])
        except HelmError as error:
            message = f"Helm cannot render it; correct the chart or its values. {error}"
            raise SpecError([Problem(addon, message)]) from None
        parts = _SOURCE.split(text)
        return list(zip(parts[1::2], parts[2::2], strict=True))

    # The crds folder comes first. Its files may have Source lines of their own, if Helm once wrote them. So only the
    # number of files without it tells where it ends.
    files = template("--include-crds")
    end = len(files) - len(template()) if files and "crds/" in files[0][0] else 0
    crds, objects = (
        [item for source, text in own for item in named_objects(text, source)] for own in (files[:end], files[end:])
    )
    return Rendered(arguments, crds, objects)


def named_objects(text: str, where: str) -> Iterator[Item]:
    """A hook may leave its name to the API server."""
    return filter(is_named, items_in(text, where))


def _pull(helm: Helm, addon: str, chart: RemoteChart) -> str:
    repository, name, version = key = chart["repository"], chart["name"], chart["version"]
    (folder := helm.folder / "chart").mkdir(exist_ok=True)
    if key not in _archives:
        try:
            source = _source(helm, repository, name)
            helm.run("pull", *source, f"--version={version}", f"--destination={folder}", *_plain_http(repository))
        except HelmError as error:
            remedy = "check its repository, name and version, and that this computer can reach it"
            raise SpecError([Problem(f"{addon}.chart", f"cannot be fetched; {remedy}. {error}")]) from None
        _archives[key] = next(folder.iterdir()).read_bytes()
    if chart["sha256"] not in ("", found := hashlib.sha256(_archives[key]).hexdigest()):
        message = f"{name} {version} has the checksum {found}; correct its sha256 if you trust it"
        raise SpecError([Problem(f"{addon}.chart", message)])
    (path := helm.folder / "chart.tgz").write_bytes(_archives[key])
    return str(path)


def _source(helm: Helm, repository: str, name: str) -> list[str]:
    """With `--repo`, Helm ignores the login that `helm repo add` has stored. That takes the repository's name."""
    if repository.startswith("oci:"):
        return [f"{repository}/{name}"]
    added: list[dict[str, str]] = []
    with suppress(HelmError, ValueError):  # Helm may fail if there are none.
        added = json.loads(helm.run("repo", "list", "--output=json")) or []
    if not (known := next((entry["name"] for entry in added if entry["url"].rstrip("/") == repository), None)):
        return [name, f"--repo={repository}"]
    cache = f"--repository-cache={helm.folder / 'repositories'}"
    helm.run("repo", "update", known, cache)
    return [f"{known}/{name}", cache]


def _plain_http(repository: str) -> list[str]:
    """A registry on this computer is reached without TLS, as Docker reaches it."""
    return ["--plain-http"] if re.match(r"oci://(localhost|127\.0\.0\.1)[:/]", f"{repository}/") else []

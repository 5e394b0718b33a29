"""The manifests that are applied after the CNI: the cloud controller's, and then the user's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from clusterwright.contract.record import AddOn
from clusterwright.spec import Problem, Spec, SpecError
from clusterwright.spec.cluster import Download
from clusterwright.spec.project_files import read_project_file

Manifest = str | Download  # the text itself, or where to download it
AddOns = Mapping[AddOn, Sequence[Manifest]]  # in the order in which they are applied


_LARGEST_MANIFEST = 2 * 1024 * 1024
_TOO_LARGE = "is too large for a boot payload; host it, and give {url, sha256}"


def read_manifests(spec: Spec, project: Path) -> list[Manifest]:
    """Returns `kubernetes.manifests`, with the text of each project file in place of its path."""
    manifests: list[Manifest] = []
    problems = []
    for index, entry in enumerate(spec.kubernetes.manifests):
        try:
            is_file = isinstance(entry, str)
            manifests.append(
                read_project_file(project, str(entry), _LARGEST_MANIFEST, _TOO_LARGE) if is_file else entry
            )
        except ValueError as error:
            problems.append(Problem(f"kubernetes.manifests[{index}]", str(error), entry))
    if problems:
        raise SpecError(problems)
    return manifests

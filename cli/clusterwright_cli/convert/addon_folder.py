"""The folder that `--addons` names, into which the add-ons' files are written."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from clusterwright.spec.project_files import project_path
from clusterwright_cli.errors import UsageError


class AddonFolder:
    def __init__(self, given: Path) -> None:
        path, here = Path(os.path.realpath(given)), Path.cwd()
        places = (path, *path.parents, here, *here.parents)
        self._project = next((place for place in places if os.path.lexists(place / "Pulumi.yaml")), here)
        try:
            self.in_project = PurePosixPath(project_path(self._project, str(path)).relative_to(self._project))
        except ValueError:
            raise UsageError(f"--addons {given} is no folder of the project in {self._project}; name one.") from None

    def write(self, files: Mapping[str, str]) -> list[str]:
        """Takes the text for each path from the project, and returns a remark on each. It never changes a file."""
        contents = {self._project / name: text.encode() for name, text in files.items()}
        try:
            new = [path for path in contents if not os.path.lexists(path)]
            for path in (path for path in contents if path not in new):
                if not (path.is_file() and path.read_bytes() == contents[path]):
                    raise UsageError(f"{path} exists, with other content. Move it, or give --addons another folder.")
            for path in new:
                _create(path, contents[path])
        except OSError as error:
            where = self._project / self.in_project
            raise UsageError(f"Cannot write in {where}: {error.strerror}. Give --addons another folder.") from None
        return [f"{'wrote' if self._project / name in new else 'unchanged'}: {name}" for name in files]


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        try:
            file.write(content)
            file.flush()
        except OSError:
            path.unlink()  # Half a file would stop the next try.
            raise

"""Reads the files of the user's project that a spec names."""

import io
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MOST_FILES = 5000


def project_path(project: Path, name: str) -> Path:
    """Returns the real path of a file or folder inside the project, or raises ValueError with the remedy."""
    # Path.resolve raises on a loop of symlinks. realpath does not, so the read that follows reports the loop.
    path = Path(os.path.realpath(project / name))
    if not path.is_relative_to(project.resolve()):
        raise ValueError("is outside the project; put the file beside Pulumi.yaml or below it")
    if ".git" in path.relative_to(project.resolve()).parts:
        raise ValueError("is in .git, which can hold a login; name a file of the project itself")
    return path


def read_project_bytes(project: Path, name: str, most_bytes: int, too_large: str) -> bytes:
    """Returns the content of a file inside the project, or raises ValueError with the cause and the remedy."""
    path = project_path(project, name)
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise ValueError(f"has {size} bytes, and the limit is {most_bytes}, so it {too_large}")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot be read ({error.strerror}); paths start at the project's folder") from None


def read_project_file(project: Path, name: str, most_bytes: int, too_large: str) -> str:
    """Like `read_project_bytes`, for text."""
    try:
        content = io.BytesIO(read_project_bytes(project, name, most_bytes, too_large))
        return io.TextIOWrapper(content, encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as that") from None


def files_under(project: Path, folder: str) -> list[str]:
    """Returns the path from the project of each file in a folder and below it, in order. Hidden ones are left out."""

    def walk() -> Iterator[str]:
        for parent, folders, files in os.walk(project / folder, followlinks=True):
            project_path(project, parent)
            folders[:] = [name for name in folders if not name.startswith(".")]
            inside = Path(folder, os.path.relpath(parent, project / folder))
            yield from ((inside / name).as_posix() for name in files if not name.startswith("."))

    if len(found := list(islice(walk(), MOST_FILES + 1))) > MOST_FILES:
        raise ValueError(f"holds more than {MOST_FILES} files; is it the right folder?")
    return sorted(found)

"""Reads the files of the user's project that a spec names."""

import os
from pathlib import Path


def read_project_file(project: Path, name: str, most_bytes: int, too_large: str) -> str:
    """Returns the text of a file inside the project, or raises ValueError with the cause and the remedy."""
    # Path.resolve raises on a loop of symlinks. realpath does not, so the read below reports the loop.
    path = Path(os.path.realpath(project / name))
    if not path.is_relative_to(project.resolve()):
        raise ValueError("is outside the project; put the file beside Pulumi.yaml or below it")
    if ".git" in path.relative_to(project.resolve()).parts:
        raise ValueError("is in .git, which can hold a login; name a file of the project itself")
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise ValueError(f"has {size} bytes, and the limit is {most_bytes}, so it {too_large}")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot be read ({error.strerror}); paths start at the project's folder") from None
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as that") from None

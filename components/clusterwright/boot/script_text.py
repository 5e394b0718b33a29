"""The text of a script as a machine gets it."""

import base64
import gzip
from functools import cache
from importlib.resources import files


@cache
def script_text(name: str, package: str = "clusterwright.boot") -> str:
    """Reads a file from the package's `scripts` folder."""
    text = files(package).joinpath("scripts", name).read_text("utf-8")
    return stripped(text) if name.endswith(".sh") else text


def stripped(script: str) -> str:
    """User data is scarce, so a shell script loses its indentation, its empty lines and its lines of comment.

    Such a script must therefore have no here-document, and no string that spans lines.
    """
    lines = (line.strip() for line in script.splitlines())
    return "".join(f"{line}\n" for line in lines if line and (line.startswith("#!") or not line.startswith("#")))


def compressed(file: dict[str, str]) -> dict[str, str]:
    """Returns an entry of `write_files` in about half the space. Only cloud-init unpacks it, so it is not for AWS."""
    packed = base64.b64encode(gzip.compress(file["content"].encode(), mtime=0)).decode()
    return file | {"encoding": "gz+b64", "content": packed}

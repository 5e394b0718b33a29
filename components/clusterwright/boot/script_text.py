"""The text of a script as a machine gets it."""

import base64
import gzip
import re
from functools import cache
from importlib.resources import files

# A line of Python that is only a comment or a docstring. So no function may have only a docstring as its body.
_COMMENT_LINE = re.compile(r'^ *(#.*|""".*""")\n', re.MULTILINE)


@cache
def script_text(name: str, package: str = "clusterwright.boot") -> str:
    """Reads a file from the package's `scripts` folder."""
    text = files(package).joinpath("scripts", name).read_text("utf-8")
    return stripped(text) if name.endswith(".sh") else _COMMENT_LINE.sub("", text)


def stripped(script: str) -> str:
    """User data is scarce, so a shell script loses its indentation, its empty lines and its lines of comment.

    Such a script must therefore have no here-document, and no string that spans lines.
    """
    lines = (line.strip() for line in script.splitlines())
    return "".join(f"{line}\n" for line in lines if line and (line.startswith("#!") or not line.startswith("#")))


def compressed(file: dict[str, str]) -> dict[str, str]:
    """Returns an entry of `write_files` in about half the space. Only cloud-init unpacks it, so not for a payload."""
    packed = base64.b64encode(gzip.compress(file["content"].encode(), mtime=0)).decode()
    return file | {"encoding": "gz+b64", "content": packed}

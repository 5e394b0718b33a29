"""A post-renderer for Helm. It marks the objects that hold data, so that no upgrade or uninstall deletes them."""

import json
import re
import sys

from clusterwright.addons.objects import NEVER_DELETED
from clusterwright.spec.yaml_text import load_objects

KEEP = ("helm.sh/resource-policy", "keep")
_SEPARATOR = re.compile(r"^(---[ \t]*\n)", re.MULTILINE)


def marked(release: str) -> str:
    """Every other document is passed on exactly as it came."""
    return "".join(map(_marked, _SEPARATOR.split(release)))


def _marked(text: str) -> str:
    if not any(kind in text for kind in NEVER_DELETED) or len(documents := load_objects(text, "the chart")) != 1:
        return text
    (document,) = documents
    items = (
        (document.get("items") if str(document.get("kind")).endswith("List") else [document])
        if isinstance(document, dict)
        else ()
    )
    if not (kept := [item for item in items or () if item.get("kind") in NEVER_DELETED]):
        return text
    for item in kept:
        item["metadata"]["annotations"] = {**(item["metadata"].get("annotations") or {}), KEEP[0]: KEEP[1]}
    return (
        "".join(re.findall(r"^# Source: .*\n", text, re.MULTILINE)[:1])
        + json.dumps(document, ensure_ascii=False)
        + "\n"
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(marked(sys.stdin.buffer.read().decode()).encode())

"""Downloads manifests, and reads their objects."""

import hashlib
import http.client
import re
import urllib.request
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from clusterwright.addons.addon import Manifest
from clusterwright.addons.content import is_download, is_text
from clusterwright.addons.objects import objects_in, summary_of
from clusterwright.addons.sources import MOST_BYTES
from clusterwright.contract.addons import Digests, DownloadPart, Summary
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.yaml_text import decoded
from clusterwright_provider.kubernetes.api import Item

_SECONDS = 60


def objects_of(addon: str, manifests: Iterable[Manifest]) -> list[Item]:
    """Raises SpecError."""
    objects = []
    for part in manifests:
        if is_text(part):
            objects += objects_in(part["text"], part["where"])
        elif is_download(part):
            objects += objects_in(_edited(addon, part), part["url"])
    return objects


def earlier_objects(addon: str, summary: Summary, namespace: str) -> Digests:
    """Returns what the state knows an add-on to have had. A download that has gone is only not pruned."""
    objects = dict(summary["objects"])
    for part in summary["unread"]:
        with suppress(SpecError):
            objects |= summary_of(objects_of(addon, [part]), namespace)["objects"]
    return objects


def _edited(addon: str, part: DownloadPart) -> str:
    text = _download(addon, part["url"], part["sha256"])
    for pattern, replacement in part["edits"]:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


@cache
def _download(addon: str, url: str, sha256: str) -> str:
    try:
        with urllib.request.urlopen(url, timeout=_SECONDS) as reply:
            content: bytes = reply.read(MOST_BYTES + 1)
    except (OSError, ValueError, http.client.HTTPException) as error:
        message = f"cannot download {url} ({error}); check the URL, and that this computer can reach it"
        raise SpecError([Problem(addon, message)]) from None
    if len(content) > MOST_BYTES:
        raise SpecError([Problem(addon, f"{url} has more than {MOST_BYTES} bytes; is it the right file?")])
    if (found := hashlib.sha256(content).hexdigest()) != sha256:
        raise SpecError([Problem(addon, f"{url} has the checksum {found}; correct its sha256 if you trust it")])
    return decoded(content, url)

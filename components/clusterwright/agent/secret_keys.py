"""The file that tells an API server which keys encrypt Secrets.

A key is known by its revision. Revision 0 stands for plain text, so switching encryption on is a rotation too.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path

FILE = "/etc/kubernetes/clusterwright/encryption.yaml"
PLAIN = 0
Keys = Mapping[int, str]  # The first one writes, and all of them read.


def configuration(keys: Keys) -> str:
    named = [{"name": f"key{revision}", "secret": key} for revision, key in keys.items() if revision != PLAIN]
    providers: list[object] = [{"secretbox": {"keys": named}}]
    if PLAIN in keys:
        providers.insert(0 if next(iter(keys)) == PLAIN else 1, {"identity": {}})
    header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return json.dumps({**header, "resources": [{"resources": ["secrets"], "providers": providers}]}) + "\n"


def keys_in(file: Path) -> dict[int, str]:
    found = re.findall(r'"key([0-9]+)",?\s+"secret": "([^"]+)"|"identity"', file.read_text()) if file.exists() else []
    return {int(revision or PLAIN): key for revision, key in found} or {PLAIN: ""}

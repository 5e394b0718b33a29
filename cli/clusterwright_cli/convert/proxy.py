"""Turns systemd's drop-ins for a proxy into `kubernetes.proxy`, if they can mean nothing else."""

import re
import shlex

from pydantic import ValidationError

from clusterwright.spec.proxy import Proxy
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Block, Entry

_DROP_IN = re.compile(r"/(?:etc|usr/lib|lib)/systemd/system/(?:containerd|kubelet)\.service\.d/[^/]+\.conf")
_KEYS = {"http_proxy": "http", "https_proxy": "https", "no_proxy": "noProxy"}


def read_proxy(draft: Draft) -> None:
    """The key is for the whole cluster, so containerd must have had the same proxy in every group."""
    by_group = [
        (group, [*filter(_is_for_a_proxy, draft.offered(group.block, "files"))]) for group in draft.groups.values()
    ]
    if not (files := [file for _, own in by_group for file in own]):
        return
    proxy = _proxy_in(files[0])
    is_everywhere = all(any("/containerd." in file.name for file in own) for _, own in by_group)
    is_touched = any(group.may_touch(file.name.rpartition("/")[0]) for group, own in by_group for file in own)
    if not proxy or not is_everywhere or is_touched or any(_proxy_in(file) != proxy for file in files):
        draft.tasks.append(
            "kubernetes.proxy: is not set, as the drop-ins do not give one plain proxy for every machine and both "
            "schemes; they serve only their own services, so set the key if packages and manifests need a proxy too"
        )
        return
    draft.spec["kubernetes"]["proxy"] = proxy
    for file in files:
        draft.withdraw(file)
    draft.assume("kubernetes.proxy", "that of containerd's drop-in; here all that a machine calls outside uses it")


def _is_for_a_proxy(file: Entry) -> bool:
    """A Secret's text is not known, so it may set a proxy too."""
    content = file.value["content"]
    return bool(_DROP_IN.fullmatch(file.name)) and (
        "_proxy" in content.lower() if isinstance(content, str) else "proxy" in file.name
    )


def _proxy_in(file: Entry) -> Block | None:
    found = None if file.reason or not isinstance(content := file.value["content"], str) else _variables_in(content)
    # A spec uses one scheme's proxy for the other too, and a drop-in does not.
    if not found or not (found.get("http") and found.get("https")):
        return None
    direct = [*dict.fromkeys(filter(None, map(str.strip, found.get("noProxy", "").lower().split(","))))]
    proxy = {"http": found["http"], "https": found["https"], "noProxy": direct}
    try:
        Proxy.model_validate(proxy)
    except ValidationError:  # such as for a login in the URL, which still works in a file
        return None
    return proxy


def _variables_in(unit: str) -> dict[str, str] | None:
    """Returns the values by our keys, or None if the text does anything else or contradicts itself."""
    lines = [line for line in map(str.strip, unit.splitlines()) if line and line[0] not in "#;"]
    if lines[:1] != ["[Service]"]:
        return None
    found: dict[str, str] = {}
    for line in lines[1:]:
        setting, _, words = line.partition("=")
        try:
            pairs = [word.partition("=") for word in shlex.split(words)]
        except ValueError:
            return None
        if setting.strip() != "Environment" or not pairs:
            return None
        for name, _, value in pairs:
            if name.lower() not in _KEYS or found.setdefault(_KEYS[name.lower()], value) != value:
                return None
    return found

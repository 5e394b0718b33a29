"""The files and commands that send a machine's downloads through `kubernetes.proxy`."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from clusterwright.boot.kubeadm import BOOT_FOLDER
from clusterwright.layout.proxy import direct_hosts, proxy_variables
from clusterwright.spec import Spec

PROXY_FILE = f"{BOOT_FOLDER}/proxy.env"
_SERVICES = ("containerd", "kubelet")
# They come before the user's own commands. An image may have started containerd before our files were written.
PROXY_COMMANDS = (f"set -a; . {PROXY_FILE}; set +a", "systemctl daemon-reload", "systemctl try-restart containerd || :")


def proxy_files(spec: Spec, api_hosts: Sequence[str]) -> dict[str, str]:
    """Returns each file's text by path. The spec allows no character that would need quoting in any of them."""
    if not (variables := proxy_variables(spec, api_hosts)):
        return {}
    # apt's daily runs have no such variables, so it gets settings of its own.
    apt = {f"{scheme}::Proxy": variables[f"{scheme}_proxy"] for scheme in ("http", "https")}
    mirror = urlsplit(spec.kubernetes.mirrors.packages)
    if any(f".{mirror.hostname}".endswith(f".{host.removeprefix('.')}") for host in direct_hosts(spec)):
        apt[f"{mirror.scheme}::Proxy::{mirror.hostname}"] = "DIRECT"
    drop_in = f"[Service]\nEnvironmentFile={PROXY_FILE}\n"
    return {
        PROXY_FILE: "".join(f"{name}={value}\n" for name, value in variables.items()),
        "/etc/apt/apt.conf.d/80clusterwright-proxy": "".join(f'Acquire::{key} "{to}";\n' for key, to in apt.items()),
        **{f"/etc/systemd/system/{name}.service.d/20-clusterwright-proxy.conf": drop_in for name in _SERVICES},
    }

"""Refuses to reach Ironic without TLS, because Ironic is sent the cluster's CA keys and the BMCs' passwords."""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from clusterwright.spec.metal import ironic_in_environment
from clusterwright.spec.problems import Problem

_DESTROY_NOTE = "`pulumi destroy` works as it is, without --run-program"


def transport_problems(url: str | None, remedy: str = "set metal.allowHttp: true") -> Iterator[Problem]:
    """Reports each Ironic or Keystone address that would be reached over plain HTTP.

    `url` is Ironic's URL, or None to take it from the environment. `remedy` tells the user how to allow HTTP.
    """
    field = "metal.ironic.url" if url else "OS_ENDPOINT"
    places = {
        field: (url or ironic_in_environment() or "", "the cluster's CA keys and BMC passwords"),
        **{name: (address, "the password for Ironic") for name, address in _keystone_urls()},
    }
    for name, (address, secrets) in places.items():
        if server := _unencrypted_server(address):
            message = (
                f"would send {secrets} over the network unencrypted. Use https, or if you trust that network, "
                f"{remedy}. {_DESTROY_NOTE}"
            )
            yield Problem(name, message, server)


def _unencrypted_server(url: str) -> str:
    """Returns the server's address, without any login, if the URL is plain HTTP to another host.

    Otherwise returns an empty string.
    """
    try:
        parts = urlsplit(url.strip())
    except ValueError:  # Nothing can be sent to a malformed URL, so it is safe.
        return ""
    is_loopback = parts.hostname == "localhost"
    with suppress(ValueError):
        is_loopback = ip_address(parts.hostname or "").is_loopback
    return f"http://{parts.netloc.rpartition('@')[2]}" if parts.scheme == "http" and not is_loopback else ""


def _keystone_urls() -> Iterator[tuple[str, str]]:
    """Yields each Keystone URL at which openstacksdk would log in, after the name of the setting that holds it."""
    environment = os.environ
    if environment.get("OS_AUTH_TYPE") not in ("http_basic", "none"):
        yield "OS_AUTH_URL", environment.get("OS_AUTH_URL", "")
    if not (cloud := environment.get("OS_CLOUD")):
        return
    user_folder = Path(environment.get("XDG_CONFIG_HOME") or "~/.config", "openstack")
    folders = [Path(), user_folder.expanduser(), Path("~/.config/openstack").expanduser(), Path("/etc/openstack")]
    for stem, variable in {"clouds": "OS_CLIENT_CONFIG_FILE", "secure": "OS_CLIENT_SECURE_FILE"}.items():
        default_files = [folder / f"{stem}.{suffix}" for folder in folders for suffix in ("yaml", "yml", "json")]
        # The SDK reads only the first file that it finds, and itself reports one that is malformed.
        if file := next(filter(os.path.isfile, [environment.get(variable, ""), *map(str, default_files)]), None):
            with suppress(OSError, yaml.YAMLError, LookupError, TypeError, AttributeError):
                settings = yaml.safe_load(Path(file).read_bytes())["clouds"][cloud]
                address = settings.get("auth", {}).get("auth_url") or settings["auth_url"]
                yield f"auth_url of the cloud {cloud} in {file}", str(address)

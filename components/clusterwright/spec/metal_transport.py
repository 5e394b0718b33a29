"""Refuses to reach Ironic without TLS, as it is sent the cluster's CA keys and the BMCs' passwords."""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from clusterwright.spec.metal import ironic_in_environment
from clusterwright.spec.problems import Problem

_DESTROY = "`pulumi destroy` works as it is, without --run-program"


def transport_problems(url: str | None, remedy: str = "set metal.allowHttp: true") -> Iterator[Problem]:
    """`url` is Ironic's, unless the environment gives it. `remedy` says how to allow HTTP."""
    field = "metal.ironic.url" if url else "OS_ENDPOINT"
    places = {
        field: (url or ironic_in_environment() or "", "the cluster's CA keys and BMC passwords"),
        **{name: (address, "the password for Ironic") for name, address in _keystones()},
    }
    for name, (address, secrets) in places.items():
        if server := _unencrypted_server(address):
            message = (
                f"would send {secrets} over the network unencrypted. Use https, or if you trust that network, "
                f"{remedy}. {_DESTROY}"
            )
            yield Problem(name, message, server)


def _unencrypted_server(url: str) -> str:
    """Empty if the URL is safe. The result leaves out any login that the URL holds."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:  # nothing can be sent to it
        return ""
    is_loopback = parts.hostname == "localhost"
    with suppress(ValueError):
        is_loopback = ip_address(parts.hostname or "").is_loopback
    return f"http://{parts.netloc.rpartition('@')[2]}" if parts.scheme == "http" and not is_loopback else ""


def _keystones() -> Iterator[tuple[str, str]]:
    """Where openstacksdk would log in, by the setting that says so."""
    environment = os.environ
    if environment.get("OS_AUTH_TYPE") not in ("http_basic", "none"):
        yield "OS_AUTH_URL", environment.get("OS_AUTH_URL", "")
    if not (cloud := environment.get("OS_CLOUD")):
        return
    own = Path(environment.get("XDG_CONFIG_HOME") or "~/.config", "openstack")
    folders = [Path(), own.expanduser(), Path("~/.config/openstack").expanduser(), Path("/etc/openstack")]
    for stem, variable in {"clouds": "OS_CLIENT_CONFIG_FILE", "secure": "OS_CLIENT_SECURE_FILE"}.items():
        usual = [folder / f"{stem}.{suffix}" for folder in folders for suffix in ("yaml", "yml", "json")]
        # The SDK reads only the first file that it finds, and itself reports one that is malformed.
        if file := next(filter(os.path.isfile, [environment.get(variable, ""), *map(str, usual)]), None):
            with suppress(OSError, yaml.YAMLError, LookupError, TypeError, AttributeError):
                settings = yaml.safe_load(Path(file).read_bytes())["clouds"][cloud]
                address = settings.get("auth", {}).get("auth_url") or settings["auth_url"]
                yield f"auth_url of the cloud {cloud} in {file}", str(address)

"""Reads the certificate that each API server really presents."""

import base64
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import yaml
from cryptography import x509
from cryptography.exceptions import InvalidSignature

from clusterwright.contract.control_plane import ApiServers
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.kubernetes.api import REQUEST_SECONDS, Kubernetes


def served_expiries(servers: ApiServers) -> dict[str, str]:
    """Returns the time by machine name. A machine that cannot be asked is left out."""
    api = Kubernetes(servers["kubeconfig"])
    refused = []

    def of(machine: str, node: str) -> list[tuple[str, str]]:
        try:
            with api.tunnel(f"kube-apiserver-{node}", int(servers["port"])) as tunnel:
                return [(machine, _presented(tunnel).not_valid_after_utc.isoformat())]
        except ssl.SSLError:
            refused.append(machine)
        except (OSError, ValueError, NotYet):
            pass
        return []

    found = dict(side_by_side(partial(of, *pair) for pair in servers["nodes"].items()))
    # No tunnel opens through an API whose own certificate has expired. We cannot tell which machine presents it.
    if refused and not found and (expired := _expired_at_endpoint(servers["kubeconfig"])):
        return dict.fromkeys(refused, expired)
    return found


def _presented(connection: socket.socket) -> x509.Certificate:
    """Nothing is sent over this connection, so it may accept a certificate that has expired."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with context.wrap_socket(connection) as secured:
        return x509.load_der_x509_certificate(secured.getpeercert(binary_form=True) or b"")


def _expired_at_endpoint(kubeconfig: str) -> str:
    cluster = yaml.safe_load(kubeconfig)["clusters"][0]["cluster"]
    server = urlsplit(cluster["server"])
    if "https" in getproxies() and not proxy_bypass(server.netloc):
        return ""
    with suppress(OSError, ValueError, TypeError, InvalidSignature):
        certificate = _presented(socket.create_connection((server.hostname, server.port or 443), REQUEST_SECONDS))
        authority = base64.b64decode(cluster["certificate-authority-data"])
        certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(authority))
        if certificate.not_valid_after_utc <= datetime.now(UTC):
            return certificate.not_valid_after_utc.isoformat()
    return ""

"""Says in plain words why a connection has failed. The libraries' own texts are long, and may quote a proxy's login."""

import errno
import http.client
import socket
import ssl
from collections.abc import Iterator

from urllib3.exceptions import ProxyError

_CAUSES: tuple[tuple[type[BaseException], str], ...] = (
    (ProxyError, "the proxy does not connect to it"),
    (ssl.SSLCertVerificationError, "its certificate is not trusted"),
    (socket.gaierror, "its name does not resolve"),
    (ConnectionRefusedError, "it refuses connections"),
    (TimeoutError, "it does not answer"),
    (ConnectionError, "it closes the connection"),
    (ssl.SSLEOFError, "it closes the connection"),
    (ssl.SSLZeroReturnError, "it closes the connection"),
    (ssl.SSLError, "the TLS handshake fails"),
    (http.client.HTTPException, "its reply is garbled"),
    (ValueError, "its reply is garbled"),
)


def plain_cause(error: BaseException) -> str:
    errors = list(_wrapped(error, 8))
    if any(getattr(found, "errno", None) in (errno.EHOSTUNREACH, errno.ENETUNREACH) for found in errors):
        return "there is no route to it"
    known = (words for kind, words in _CAUSES if any(isinstance(found, kind) for found in errors))
    return next(known, "the connection fails")


def _wrapped(error: object, depth: int) -> Iterator[BaseException]:
    """Each library has its own place for the error that it wraps."""
    if isinstance(error, BaseException) and depth:
        yield error
        for inner in (getattr(error, "reason", None), error.__cause__, *error.args):
            yield from _wrapped(inner, depth - 1)

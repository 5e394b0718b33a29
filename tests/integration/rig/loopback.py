"""Servers on this machine: their address, their certificates and their processes."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from unittest import mock

import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

# Each test process has a loopback address of its own, so that no other can take a port between its choice and its use.
ADDRESS = str(IPv4Address("127.64.0.0") + os.getpid())
PATIENCE_SECONDS = 180  # for anything that is expected to happen, however busy the machine is
_GO_SETTINGS = {"GOMAXPROCS": "1", "GOGC": "400"}  # the servers are nearly idle, and these save processor time
_chosen_ports = set()


def free_port():
    while True:
        with socket.create_server((ADDRESS, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _chosen_ports:
            _chosen_ports.add(port)
            return port


@contextmanager
def balancers_lead_here():
    """The simulator gives a balancer a name that no DNS server knows."""
    resolve = socket.getaddrinfo

    def resolve_here(host, *arguments, **keywords):
        return resolve(ADDRESS if str(host).endswith(".lb.invalid") else host, *arguments, **keywords)

    with mock.patch("socket.getaddrinfo", resolve_here):
        yield


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition.__qualname__} is still false after {PATIENCE_SECONDS} s"
        time.sleep(0.02)
    return value


def direct_session():
    session = requests.Session()
    session.trust_env = False
    return session


def write_certificate(path, host, authority, authority_key):
    """One file holds the certificate and its key. It is valid for `host` and for our address."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    signer = serialization.load_pem_private_key(authority_key.encode(), password=None)
    issuer = x509.load_pem_x509_certificate(authority.encode()).subject
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, host)])
    names = x509.SubjectAlternativeName([x509.DNSName(host), x509.IPAddress(IPv4Address(ADDRESS))])
    life = (now - timedelta(hours=1), now + timedelta(days=1))
    certificate = (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *life)
        .add_extension(names, critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    return path


class Process:
    def __init__(self, command, flags, log):
        self.log = log
        with log.open("a") as output:
            arguments = [f"--{name}={value}" for name, value in flags.items()]
            self._process = subprocess.Popen(
                [*command, *arguments], stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=_GO_SETTINGS
            )

    def require_running(self):
        assert self._process.poll() is None, f"{self._process.args[0]} has ended:\n{self.log.read_text()[-2000:]}"

    def kill(self):
        self._process.kill()
        self._process.wait()

"""Lets machines reach the emulator's S3 under S3's real names, which a presigned URL holds, and over TLS."""

import ssl
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import botocore.session
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


@cache
def host_names() -> list[str]:
    regions = botocore.session.get_session().get_available_regions("s3")
    return [f"s3.{region}.amazonaws.com" for region in regions]


def new_certificate(folder: Path) -> tuple[str, ssl.SSLContext]:
    """Returns a self-signed certificate for the machines to trust, and the context that serves it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Clusterwright sandbox")
    life = now - timedelta(days=1), now + timedelta(days=365)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *life)
        .add_extension(x509.SubjectAlternativeName([*map(x509.DNSName, host_names())]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(_PEM)
    )
    private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (pair := folder / "s3.pem").write_bytes(certificate + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pair)
    return certificate.decode(), context

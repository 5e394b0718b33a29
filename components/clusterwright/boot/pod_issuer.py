"""What an API server needs for pod roles, and the two documents from which AWS learns the cluster's signing key."""

import base64
import hashlib
import json
from dataclasses import replace

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from clusterwright.boot.cloud_config import ClusterBoot
from clusterwright.layout.pod_issuer import Issuers
from clusterwright.spec import Spec
from clusterwright.spec.flags import Flags, as_read, each_flag
from clusterwright.spec.pod_role_checks import BETA_MINOR, FEATURE, STABLE_MINOR, feature_api, switches

ISSUER_FLAG = "service-account-issuer"
KUBEADMS_ISSUER = "https://kubernetes.default.svc.cluster.local"
DISCOVERY, KEY_SET = ".well-known/openid-configuration", "openid/v1/jwks"


def with_issuers(boot: ClusterBoot, issuers: Issuers) -> ClusterBoot:
    """The issuers must be URLs.

    Admission policies stay on after the last role has gone, because that role's policy is pruned only after the roll.
    """
    if not issuers.accepted:
        return boot
    return replace(boot, spec=_with_admission_policies(boot.spec), patches=_patches(boot.spec, issuers))


def own_issuers(flags: Flags) -> list[str]:
    """Returns the issuers that an API server has without ours. The first one signs."""
    return [value for name, value in each_flag(flags) if name == ISSUER_FLAG] or [KUBEADMS_ISSUER]


def _patches(spec: Spec, issuers: Issuers) -> dict[str, str]:
    """Returns kubeadm's patches by file name.

    The first issuer signs, and kubeadm sorts the values of a repeated flag. So a patch puts ours before or after its
    own. An API server takes all of its issuers as its audiences, so a token suits both sides of a roll.
    """
    own = own_issuers(spec.kubernetes.api_server_args)
    operations = [
        {
            "op": "add",
            "path": f"/spec/containers/0/command/{1 if url == issuers.signer else '-'}",
            "value": f"--{ISSUER_FLAG}={url}",
        }
        for url in issuers.accepted
        if url not in own  # An API server does not start with one issuer twice.
    ]
    return {"kube-apiserver+json.json": json.dumps(operations)} if operations else {}


def _with_admission_policies(spec: Spec) -> Spec:
    """Returns the spec with the flags that turn the feature on. The user's entries in those flags stay, and win."""
    kubernetes, minor = spec.kubernetes, spec.kubernetes.version.minor
    if not BETA_MINOR <= minor < STABLE_MINOR:
        return spec
    flags = dict(kubernetes.api_server_args)
    for flag, name in ("feature-gates", FEATURE), ("runtime-config", feature_api(minor)):
        spelt = next((theirs for theirs in flags if theirs.replace("_", "-") == flag), flag)
        if name not in switches(theirs := as_read(flags).get(flag, "")):
            flags[spelt] = f"{theirs.rstrip(', ')},{name}=true".removeprefix(",")
    return spec.model_copy(update={"kubernetes": kubernetes.model_copy(update={"api_server_args": flags})})


def issuer_documents(url: str, public_key: str) -> dict[str, str]:
    """Returns each document by its path under `url`."""
    key = serialization.load_pem_public_key(public_key.encode())
    assert isinstance(key, rsa.RSAPublicKey)
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    numbers = {"n": key.public_numbers().n, "e": key.public_numbers().e}
    web_key = {
        "kty": "RSA",
        "use": "sig",
        "alg": "RS256",
        "kid": _encoded(hashlib.sha256(der).digest()),  # as the API server names the key in a token
        **{name: _encoded(number.to_bytes((number.bit_length() + 7) // 8)) for name, number in numbers.items()},
    }
    discovery = {
        "issuer": url,
        "jwks_uri": f"{url}/{KEY_SET}",
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "claims_supported": ["aud", "exp", "iat", "iss", "sub"],
    }
    return {DISCOVERY: json.dumps(discovery), KEY_SET: json.dumps({"keys": [web_key]})}


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")

"""What `up` asks of the agents in a rotation of the key, and what each reports. One ConfigMap holds both."""

import base64
import hashlib
import hmac
import json
import secrets
from collections.abc import Mapping
from typing import TypedDict

from .settings import Trouble

ROTATION = "clusterwright-encryption"  # the name of the ConfigMap, and of the Lease
REQUEST, REPORT = "request", "node."  # keys of the ConfigMap. The node's name follows the second


class SealedKey(TypedDict):
    nonce: str
    sealed: str
    sha256: str


class Request(TypedDict):
    id: str
    revision: int
    key: SealedKey
    # If false, the key is only added. `up` asks for the rest once the state says that every API server has the key,
    # so that a control plane which is made later is always given a key to write with that the others can read.
    switches: bool
    nodes: list[str]
    port: int  # of each API server
    etcdPrefix: str


class Report(TypedDict):
    request: str
    revisions: list[int]  # what the API server was last seen to have loaded, in order
    waitsFor: str
    trouble: str


def reports_in(data: Mapping[str, str], request: Request) -> dict[str, Report]:
    """Returns each node's answer to this request."""
    found = {key.removeprefix(REPORT): json.loads(text) for key, text in data.items() if key.startswith(REPORT)}
    return {node: report for node, report in found.items() if report["request"] == request["id"]}


def is_done(request: Request, revisions: list[int]) -> bool:
    return revisions == [request["revision"]] if request["switches"] else request["revision"] in revisions


def seal(key: str, machines_secret: str) -> SealedKey:
    """A request passes through etcd, so whoever has the old key and a copy of etcd could read it.

    The new key is therefore masked with a secret that control planes have, and that etcd never holds.
    """
    nonce, plain = secrets.token_hex(16), base64.b64decode(key)
    sealed = _masked(plain, nonce, machines_secret)
    return SealedKey(nonce=nonce, sealed=sealed.hex(), sha256=hashlib.sha256(plain).hexdigest())


def unseal(key: SealedKey, machines_secret: str) -> str:
    plain = _masked(bytes.fromhex(key["sealed"]), key["nonce"], machines_secret)
    if hashlib.sha256(plain).hexdigest() != key["sha256"]:
        raise Trouble("the key of etcd's CA differs from the stack's, so the new key cannot be opened")
    return base64.b64encode(plain).decode()


def _masked(data: bytes, nonce: str, secret: str) -> bytes:
    mask = hmac.digest(secret.strip().encode(), f"key for Secrets:{nonce}".encode(), "sha256")
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))

"""Reads from this machine's etcd, through its JSON gateway."""

import base64
import hashlib
import json
import ssl
import urllib.request
from collections.abc import Iterator
from typing import Any

from .settings import ETCD_KEYS, Trouble

_DIGEST_BYTES = 32


class Etcd:
    def __init__(self) -> None:
        tls = ssl.create_default_context(cafile=f"{ETCD_KEYS}/ca.crt")
        tls.load_cert_chain(f"{ETCD_KEYS}/healthcheck-client.crt", f"{ETCD_KEYS}/healthcheck-client.key")
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        self._client = urllib.request.build_opener(*handlers)

    def _answers(self, call: str, body: bytes) -> Iterator[Any]:
        try:
            with self._client.open(f"https://127.0.0.1:2379/v3/{call}", body, timeout=60) as reply:
                yield from map(json.loads, reply)
        except OSError as error:
            raise Trouble(f"etcd does not answer ({error})") from None

    def revision(self) -> int:
        """This read needs quorum, so it also shows that the member is up to date."""
        (answer,) = self._answers("kv/range", b'{"key": "AA==", "count_only": true}')
        return int(answer["header"]["revision"])

    def values_under(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """The pages are small, because a value may take a megabyte."""
        start, end = prefix.encode(), prefix.encode() + b"\xff"
        while start:
            query = {"key": base64.b64encode(start).decode(), "range_end": base64.b64encode(end).decode(), "limit": 40}
            (page,) = self._answers("kv/range", json.dumps(query).encode())
            found = [(base64.b64decode(pair["key"]), base64.b64decode(pair["value"])) for pair in page.get("kvs", ())]
            yield from ((key.decode(), value) for key, value in found)
            start = found[-1][0] + b"\0" if page.get("more") else b""

    def snapshot(self) -> Iterator[bytes]:
        """Raises Trouble after the last piece, unless the snapshot ends in the digest of the rest."""
        digest, tail = hashlib.sha256(), b""
        for answer in self._answers("maintenance/snapshot", b"{}"):
            if "result" not in answer:
                raise Trouble(f"etcd gave up the snapshot ({answer.get('error')})")
            piece = base64.b64decode(answer["result"].get("blob", ""))
            digest.update((tail := tail + piece)[:-_DIGEST_BYTES])
            tail = tail[-_DIGEST_BYTES:]
            yield piece
        if tail != digest.digest():
            raise Trouble("the snapshot from etcd does not match its checksum")

"""Prepares this process to run the program and the plugin many times over."""

import gc
import os
from contextlib import contextmanager
from functools import cache
from unittest import mock

from cryptography.hazmat.primitives import serialization

from clusterwright_sandbox import tools
from tests.support import checkers


def logged_in_to(sandbox):
    """The environment holds little else than the simulator's endpoints and its key, so no proxy is used."""
    checkers.etcd()  # the first use fetches a program, which may need the user's own environment
    checkers.kube_apiserver()
    environment = {name: value for name, value in sandbox.environment.items() if name.startswith("IBMCLOUD_")}
    environment["CLUSTERWRIGHT_TOOLS"] = str(tools.tools_folder())
    # Nothing here needs a public certificate authority, and each of IBM's clients is slow to load them all.
    environment["SSL_CERT_FILE"] = os.devnull
    return mock.patch.dict(os.environ, environment, clear=True)


@contextmanager
def with_less_overhead():
    """Each run would check the primes of the same RSA keys again, and collect garbage among the SDKs' classes."""
    threshold = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        with mock.patch.object(serialization, "load_pem_private_key", cache(serialization.load_pem_private_key)):
            yield
    finally:
        gc.set_threshold(*threshold)

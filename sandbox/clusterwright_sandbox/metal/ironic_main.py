"""Runs Ironic in one process, until standard input closes. The arguments are passed on to Ironic."""

import functools
import hashlib
import os
import sys

import sushy
from ironic.command import dbsync  # this package sets up Ironic's threading, so it must be imported first
from ironic.common import service
from ironic.conductor import rpc_service
from ironic.conf import CONF

# Patch two slow behaviours that have no option. Ironic hashes the password 600,000 times at each access to a BMC,
# and sushy waits half a minute for a BMC that does not answer.
hashlib.pbkdf2_hmac = functools.cache(hashlib.pbkdf2_hmac)  # type: ignore[assignment]
sushy.Sushy = functools.partial(sushy.Sushy, server_side_retries=1, server_side_retries_delay=0.1)

service.prepare_service("ironic", sys.argv)
if not dbsync.migration.version():
    dbsync.migration.create_schema()
rpc_service.RPCService(CONF.host, "ironic.conductor.manager", "ConductorManager", embed_api=True).start()
print("ready", flush=True)
sys.stdin.read()
os._exit(0)

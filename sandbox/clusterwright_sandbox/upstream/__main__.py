"""Builds the programs ahead of their first run."""

import sys

from clusterwright_sandbox import SandboxError, upstream

try:
    for program in (upstream.ENGINE, *upstream.IN_MACHINES):
        upstream.built(program)
except SandboxError as error:
    sys.exit(str(error))

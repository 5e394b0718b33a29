"""Builds the programs ahead of their first run."""

import sys

from clusterwright_sandbox import SandboxError, upstream

try:
    upstream.engine()
except SandboxError as error:
    sys.exit(str(error))

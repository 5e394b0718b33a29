"""Builds the programs ahead of their first run."""

import argparse
import sys

from clusterwright_sandbox import SandboxError, upstream

parser = argparse.ArgumentParser(prog="python -m clusterwright_sandbox.upstream", description=__doc__)
parser.add_argument("--engine-only", action="store_true", help="skip the programs that only booted machines run")
programs = [upstream.ENGINE, *(() if parser.parse_args().engine_only else upstream.IN_MACHINES)]
try:
    for program in programs:
        upstream.built(program)
except SandboxError as error:
    sys.exit(str(error))

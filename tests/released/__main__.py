"""Captures a cluster on each cloud, using the release that is installed in this Python environment."""

import argparse
from importlib.metadata import version

from clusterwright_sandbox.session import CLOUDS
from tests.released.capturing import capture
from tests.released.files import CAPTURES

parser = argparse.ArgumentParser(prog="python -m tests.released", description=__doc__)
parser.add_argument("--cloud", choices=CLOUDS, action="append", help="default: every cloud")
clouds, release = parser.parse_args().cloud or CLOUDS, CAPTURES / version("clusterwright")
if existing := [cloud for cloud in clouds if (release / cloud).exists()]:
    parser.error(f"{release / existing[0]} exists, and a capture never changes. Raise the version in pyproject.toml.")
for cloud in clouds:
    capture(cloud, release / cloud)
    print(f"wrote {release / cloud}")

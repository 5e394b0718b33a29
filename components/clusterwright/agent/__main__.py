"""Starts the agent's duties, unless this is another cluster than the one that it was made for."""

import json
import logging
import os
import signal
import sys
from pathlib import Path

from .backups import Backups
from .kubernetes import Kubernetes
from .settings import CLUSTER_PROOF, Settings, is_own_cluster

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process ignores it by default.
settings: Settings = json.loads(os.environ["SETTINGS"])
if not is_own_cluster(settings, Path(CLUSTER_PROOF).read_text()):
    logging.error("This agent belongs to %s, and this machine does not. It does nothing.", settings["cluster"])
    signal.pause()
Backups(settings, Kubernetes.in_pod(), os.environ["NODE"]).run()

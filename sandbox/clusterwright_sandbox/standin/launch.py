"""Starts the Terraform AWS provider. This module imports little, so the provider and the stand-in load in parallel."""

import os
import subprocess
from pathlib import Path

_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": "5",
}
PROVIDER_SETTINGS = {
    # Logging every call, and collecting garbage while the schemas are built, would double the cost of a run.
    **dict.fromkeys(("TF_LOG_SDK", "TF_LOG_PROVIDER", "TF_LOG_PROVIDER_AWS", "TF_LOG_AWS_BASE"), "off"),
    "GOGC": "400",
}


def launch(binary: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [binary],
        env=os.environ | _HANDSHAKE | PROVIDER_SETTINGS | {"PLUGIN_UNIX_SOCKET_DIR": os.environ["PULUMI_HOME"]},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )

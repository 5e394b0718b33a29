import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

COMMAND = str(Path(sys.executable).with_name("clusterwright"))


@pytest.fixture
def run(tmp_path):
    def call(*arguments, status=0, environment=None):
        bare = {key: value for key, value in os.environ.items() if not key.startswith(("AWS_", "CLUSTERWRIGHT_SAND"))}
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=tmp_path,
            env=environment or bare,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert (done.returncode, "fault of Clusterwright" in done.stderr or "Traceback" in done.stderr) == (
            status,
            False,
        ), done.stderr
        return done

    return call


@pytest.fixture
def stack(tmp_path):
    def write(cluster, name="dev", **other_keys):
        path = tmp_path / f"Pulumi.{name}.yaml"
        path.write_text(yaml.safe_dump({"config": {"clusterwright:cluster": cluster, **other_keys}}))
        return path

    return write

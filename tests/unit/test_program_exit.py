"""What a user's own program can rely on as it ends."""

import socket
import subprocess
import sys

PROGRAM = """
import tempfile
from clusterwright.engine.lifetime import end_with_engine

end_with_engine()
kubeconfig = tempfile.NamedTemporaryFile(dir="files")
def write(text):
    kubeconfig.write(text)
"""


def test_a_temporary_file_that_only_the_garbage_collector_can_reach_is_removed(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "files").mkdir()
    as_language_host = "import pulumi, runpy; runpy.run_path('program.py', run_name='__main__')"
    with socket.create_server(("127.0.0.1", 0)) as engine:
        address = f"127.0.0.1:{engine.getsockname()[1]}"
        subprocess.run([sys.executable, "-c", as_language_host, "--engine", address], cwd=tmp_path, check=True)
    assert list((tmp_path / "files").iterdir()) == []

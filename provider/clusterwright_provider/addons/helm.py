"""Runs the user's own Helm. No secret reaches its command line or a file."""

import base64
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import yaml

from clusterwright.addons.redaction import without_secrets
from clusterwright_provider.base.progress import Failure

_OLDEST = (3, 13)  # the first that can label a release
_POLL_SECONDS, _STOP_SECONDS, QUICK_SECONDS = 2, 15, 300
_CREDENTIAL = "CLUSTERWRIGHT_CREDENTIAL"
_RENDERER = "clusterwright-keep"
_LONGEST_ERROR = 3000


class HelmError(Failure):
    """Helm ran, and failed. The text is Helm's own."""


@cache
def major_version() -> int:
    needed = f"A chart needs Helm {'.'.join(map(str, _OLDEST))} or later"
    if not shutil.which("helm"):
        raise Failure(f"{needed}, and `helm` is not on the path. Install it, and run again.")
    printed = subprocess.run(
        ["helm", "version", "--short"], capture_output=True, text=True, timeout=60, check=False
    ).stdout
    if (version := tuple(map(int, re.findall(r"\d+", printed)[:2]))) < _OLDEST:
        raise Failure(f"{needed}, and the one on the path is {printed.strip() or 'broken'}. Upgrade it, and run again.")
    return version[0]


class Helm:
    def __init__(self, folder: Path, kubeconfig: str, secrets: Collection[str]) -> None:
        self.folder, self._secrets = folder, secrets
        # These variables would send Helm to another cluster than ours, or store its releases where we cannot see them.
        inherited = {
            key: value for key, value in os.environ.items() if not re.match("HELM_(KUBE|DRIVER|NAMESPACE|DEBUG)", key)
        }
        self._environment = inherited | {"KUBECONFIG": os.devnull} | (self._login(kubeconfig) if kubeconfig else {})

    def run(
        self,
        *arguments: str,
        typed: str = "",
        seconds: float = QUICK_SECONDS,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> str:
        """Returns what Helm prints. `meanwhile` is called every few seconds, and can stop Helm by raising."""
        deadline, pipe = time.monotonic() + seconds, subprocess.PIPE
        with (
            _pipe_from(typed) as given,
            subprocess.Popen(
                ["helm", *arguments], stdin=given, stdout=pipe, stderr=pipe, env=self._environment, cwd=self.folder
            ) as process,
        ):
            try:
                while (printed := _outputs(process)) is None:
                    if time.monotonic() > deadline:
                        raise HelmError(f"`helm {arguments[0]}` did not end within {seconds:.0f} seconds")
                    meanwhile()
            finally:
                _stop(process)
        if process.returncode:
            raise HelmError(
                without_secrets(printed[1].decode(errors="replace"), self._secrets)
                .strip()[-_LONGEST_ERROR:]
                .rstrip(".")
            )
        return printed[0].decode(errors="replace")

    def post_renderer(self) -> Sequence[str]:
        """Returns the flags that pass a release through `keep.py`. Helm 4 takes a plugin, and Helm 3 a program."""
        (plugin := self.folder / "plugins" / _RENDERER).mkdir(parents=True, exist_ok=True)
        (script := plugin / "run").write_text(f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m {__package__}.keep\n")
        script.chmod(0o700)
        if major_version() == _OLDEST[0]:
            return ["--post-renderer", str(script)]
        described = {"apiVersion": "v1", "type": "postrenderer/v1", "name": _RENDERER, "version": "1.0.0"}
        runtime = {
            "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [{"command": "${HELM_PLUGIN_DIR}/run"}]},
        }
        (plugin / "plugin.yaml").write_text(json.dumps(described | runtime))
        self._environment["HELM_PLUGINS"] = str(plugin.parent)
        return ["--post-renderer", _RENDERER]

    def _login(self, kubeconfig: str) -> dict[str, str]:
        """Helm reads its login from a file, which a kill would leave behind. So the file only says where the key is."""
        config = yaml.safe_load(kubeconfig)
        user, api = config["users"][0], "client.authentication.k8s.io/v1"
        status = {
            "clientCertificateData": base64.b64decode(user["user"]["client-certificate-data"]).decode(),
            "clientKeyData": base64.b64decode(user["user"]["client-key-data"]).decode(),
        }
        user["user"] = {
            "exec": {"apiVersion": api, "command": "printenv", "args": [_CREDENTIAL], "interactiveMode": "Never"}
        }
        (path := self.folder / "kubeconfig").touch(0o600)
        path.write_text(json.dumps(config))
        return {
            "KUBECONFIG": str(path),
            _CREDENTIAL: json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": status}),
        }


@contextmanager
def helm(kubeconfig: str = "", secrets: Collection[str] = ()) -> Iterator[Helm]:
    """Without a kubeconfig, Helm reaches no cluster."""
    major_version()
    with tempfile.TemporaryDirectory(prefix="clusterwright-helm-") as folder:
        yield Helm(Path(folder), kubeconfig, secrets)


@contextmanager
def _pipe_from(text: str) -> Iterator[int]:
    """`communicate` would never send the rest of its input once it had timed out, and Helm would wait for ever."""
    reading, writing = os.pipe()
    content = text.encode()

    def write() -> None:
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(content)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield reading
    finally:
        os.close(reading)


def _outputs(process: subprocess.Popen[bytes]) -> tuple[bytes, bytes] | None:
    try:
        return process.communicate(timeout=_POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return None


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that Helm can mark its release as failed."""
    if process.poll() is None:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
        process.kill()

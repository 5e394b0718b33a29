"""The kubelet's credential provider for ECR, against a release on loopback."""

import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files

import pytest
import yaml

from clusterwright.aws.ecr import with_ecr
from clusterwright.aws.layout import lay_out
from clusterwright.spec import parse_spec
from tests.support import checkers
from tests.support.boot import BOOT, ROLES, cloud_config
from tests.support.payloads import files_of
from tests.support.specs import spec

PROGRAMS = {name: f"#!/bin/sh\necho {name} answers $(cat)\n" for name in ("amd64", "arm64")}


def provider_in(text):
    """Finds the provider as a kubelet does. Returns its settings, and its entry in `write_files`."""
    written = files_of(text)
    registration = next(yaml.safe_load_all(written[f"{BOOT}/kubeadm.yaml"]))["nodeRegistration"]
    flags = {flag["name"]: flag["value"] for flag in registration["kubeletExtraArgs"]}
    (provider,) = json.loads(written[flags["image-credential-provider-config"]])["providers"]
    path = f"{flags['image-credential-provider-bin-dir']}/{provider['name']}"
    return provider, next(file for file in yaml.safe_load(text)["write_files"] if file["path"] == path)


class Release(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        text = self.server.programs.get(self.path.rpartition("-")[2])
        self.send_response(200 if text else 404)
        self.end_headers()
        self.wfile.write((text or "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def release():
    with HTTPServer(("127.0.0.1", 0), Release) as server:
        server.asked, server.programs = [], PROGRAMS
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(release, tmp_path):
    script = tmp_path / "provider"
    script.write_text(provider_in(cloud_config("worker"))[1]["content"])
    script.chmod(0o755)
    sums = [hashlib.sha256(text.encode()).hexdigest() for text in PROGRAMS.values()]

    def run(machine="x86_64"):
        command = [script, f"http://127.0.0.1:{release.server_port}/v1", *sums]
        environment = {"PATH": "/usr/bin:/bin", "BASH_FUNC_uname%%": f"() {{ echo {machine}; }}"}
        done = subprocess.run(
            command, env=environment, input="the request", capture_output=True, text=True, timeout=60, check=False
        )
        return done.returncode == 0, done.stdout

    return run


@pytest.mark.parametrize("role", ROLES)
def test_every_kubelet_has_a_provider_for_ecr_before_anything_is_downloaded(role):
    provider, script = provider_in(cloud_config(role))
    assert "*.dkr.ecr.*.amazonaws.com" in provider["matchImages"]
    assert (script["permissions"], [len(checksum) for checksum in provider["args"][1:]]) == ("0755", [64, 64])


@pytest.mark.parametrize(("machine", "name"), [("x86_64", "amd64"), ("aarch64", "arm64")])
def test_the_real_provider_is_downloaded_once_and_gets_the_request(ask, release, machine, name):
    assert [ask(machine), ask(machine)] == [(True, f"{name} answers the request\n")] * 2
    assert release.asked == [f"/v1/linux/{name}/ecr-credential-provider-linux-{name}"]


@pytest.mark.parametrize("programs", [{}, {"amd64": PROGRAMS["arm64"]}], ids=["missing", "wrong checksum"])
def test_a_bad_download_is_not_run_or_kept_and_the_next_pull_tries_again(ask, release, tmp_path, programs):
    release.programs = programs
    assert (ask(), [file.name for file in tmp_path.iterdir()]) == ((False, ""), ["provider"])
    release.programs = PROGRAMS
    assert ask() == (True, "amd64 answers the request\n")


@pytest.mark.parametrize("flag", ["image-credential-provider-config", "image_credential_provider_bin_dir"])
def test_a_group_with_its_own_providers_keeps_them(flag):
    group = lay_out(parse_spec(spec(1, 1, pools={"general": {"kubeletArgs": {flag: "/own"}}}))).groups["general"]
    assert with_ecr(group) == group


def test_the_script_passes_shellcheck():
    script = files("clusterwright.aws") / "scripts/ecr-credential-provider.sh"
    done = subprocess.run([*checkers.shellcheck(), str(script)], capture_output=True, timeout=120, check=False)
    assert (done.returncode, done.stdout) == (0, b"")

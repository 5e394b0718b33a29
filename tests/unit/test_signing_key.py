"""The installer against repositories on loopback, where a retired minor still offers an expired copy of the key."""

import configparser
import hashlib
import os
import shutil
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    not (shutil.which("gpg") and shutil.which("apt-get")) and "CI" not in os.environ, reason="needs gpg and apt"
)
PACKAGES = "".join(
    f"Package: {name}\nVersion: 1.34.3-1.1\nArchitecture: all\nFilename: {name}.deb\nSize: 1\n\n"
    for name in ("kubeadm", "kubelet", "kubectl")
)
RELEASE = (
    "Date: Sun, 01 Jan 2023 00:00:00 UTC\n"
    f"SHA256:\n {hashlib.sha256(PACKAGES.encode()).hexdigest()} {len(PACKAGES)} Packages\n"
)
PRELUDE = """
set -eo pipefail
say() { echo "$*"; }
retry() { shift; "$@"; }
"""
# apt itself checks the signature, and only pretends to unpack.
APT = 'apt-get() { if [[ $* == *install* ]]; then command apt-get --simulate "$@"; else command apt-get "$@"; fi; }\n'
DNF = "dnf() { :; }\n"


@pytest.fixture(scope="module")
def signed():
    """One key before and after it was extended, another key, and a Release file that the first signed long ago."""
    with tempfile.TemporaryDirectory() as home:  # pytest's folders are too deep for the agent's socket

        def gpg(day, *arguments, typed=None):
            command = ["gpg", "--homedir", home, "--batch", "--armor", f"--faked-system-time={day}T000000!", *arguments]
            return subprocess.run(command, input=typed, capture_output=True, text=True, check=True, timeout=60).stdout

        try:
            for name in ("packages", "foreign"):
                gpg("20220825", "--passphrase=", "--quick-generate-key", name, "rsa2048", "sign", "2y")
            made = {"expired": gpg("20230101", "--export", "packages")}
            made["release"] = gpg("20230101", "--local-user=packages", "--clearsign", typed=RELEASE)
            listing = gpg("20230101", "--with-colons", "--list-keys").splitlines()
            for fingerprint in (line.split(":")[9] for line in listing if line.startswith("fpr:")):
                gpg("20240601", "--quick-set-expire", fingerprint, "never")
            made |= {"extended": gpg("20240602", "--export", "packages"), "page": "<html>Sign in</html>"}
            return made | {"foreign": gpg("20240602", "--export", "foreign")}
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "all"], check=False, timeout=60)


class Repositories(BaseHTTPRequestHandler):
    def do_GET(self):
        text = self.server.texts.get(self.path.replace("%3a", ":").replace("%3A", ":"))
        self.send_response(403 if text is None else 200)  # as a bucket answers for what it lacks
        self.send_header("Content-Length", str(len(text or "")))
        self.end_headers()
        self.wfile.write((text or "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def install(signed, tmp_path):
    """Installs 1.34.3 inside a folder. `keys` says which copy of the key each minor offers."""
    for folder in ("bin", "etc/apt/sources.list.d", "etc/yum.repos.d", "var/lib/apt/lists", "var/cache/apt/archives"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "status").touch()
    settings = {"Dir": tmp_path, "Dir::State::status": tmp_path / "status", "APT::Sandbox::User": "root"}
    (tmp_path / "apt.conf").write_text("".join(f'{key} "{value}";\n' for key, value in settings.items()))
    for program in ("curl", "mkdir"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    script = (files("clusterwright.boot") / "scripts/install.sh").read_text().replace("/etc/", f"{tmp_path}/etc/")

    def run(manager, keys):
        server.texts = {
            f"/core:/stable:/v1.{minor}/{path}": signed[copy]
            for minor, copy in keys.items()
            for path in ("deb/Release.key", "rpm/repodata/repomd.xml.key")
        }
        server.texts["/core:/stable:/v1.34/deb/InRelease"] = signed["release"]
        server.texts["/core:/stable:/v1.34/deb/Packages"] = PACKAGES
        text = f"{PRELUDE}{manager}{script}install_kubernetes 1.34.3 http://127.0.0.1:{server.server_port}"
        path = os.environ["PATH"] if manager == APT else str(tmp_path / "bin")
        environment = {"PATH": path, "APT_CONFIG": str(tmp_path / "apt.conf")}
        command = [shutil.which("bash"), "-c", text]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)

    with ThreadingHTTPServer(("127.0.0.1", 0), Repositories) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield run
        server.shutdown()


OFFERS = {
    "a newer minor has the extended key": {34: "expired", 35: "expired", 36: "extended"},
    "a mirror skips some minors": {34: "expired", 38: "extended"},
    "a mirror has only this minor": {34: "extended"},
    "a newer minor has another key": {34: "extended", 35: "foreign"},
    "a mirror answers with a page for what it lacks": {34: "expired", 35: "extended", 36: "page"},
}


@pytest.mark.parametrize("offer", OFFERS)
def test_apt_accepts_the_repository(install, offer):
    done = install(APT, OFFERS[offer])
    assert (done.returncode, "Inst kubeadm (1.34.3-1.1" in done.stdout) == (0, True), done.stdout + done.stderr


def test_apt_still_refuses_a_key_that_has_expired_everywhere(install):
    done = install(APT, {34: "expired", 35: "expired"})
    assert (done.returncode != 0, "Inst " in done.stdout) == (True, False)
    assert "is not signed" in done.stderr


@pytest.mark.parametrize("offer", OFFERS)
def test_dnf_is_given_one_copy_of_the_extended_key(install, signed, tmp_path, offer):
    assert install(DNF, OFFERS[offer]).returncode == 0
    (repositories := configparser.ConfigParser()).read(tmp_path / "etc/yum.repos.d/kubernetes.repo")
    scheme, _, path = repositories["kubernetes"]["gpgkey"].partition("://")
    assert (scheme, repositories["kubernetes"]["gpgcheck"]) == ("file", "1")
    assert Path(path).read_text() == signed["extended"]

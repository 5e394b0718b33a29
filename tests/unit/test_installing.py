"""Runs the installer inside a folder, with recorders in place of dnf and containerd. Booted tests run its apt path."""

import configparser
import shutil
import subprocess
import tomllib
from importlib.resources import files

import pytest

from tests.support.boot import cloud_config
from tests.support.payloads import files_of

RED_HAT = """
set -e
say() { echo "$*"; }
retry() { shift; "$@"; }
modprobe() { :; }; sysctl() { :; }; swapoff() { :; }; systemctl() { [[ $1 != is-active ]]; }
curl() { return 7; }
dnf() {
  [[ $1 == install ]] || { echo "$PACKAGED"; return; }
  echo "$*" >>calls
  case $* in
  *containerd*) containerd() {
    case $* in
    "config dump") echo "[plugins.cri.registry]"; sed "" etc/containerd/config.toml ;;
    *) printf '%s\\n' "SystemdCgroup = false" "  config_path = ''" ;;
    esac
  } ;;
  *kubeadm*) kubeadm() { echo v1.34.3; } ;;
  esac
}
"""


@pytest.mark.parametrize("packaged", ["", "containerd-2.0"])
def test_the_red_hat_family_installs_from_the_mirror_with_signatures_checked(tmp_path, packaged):
    for folder in ("bin", "etc/modules-load.d", "etc/sysctl.d", "etc/yum.repos.d"):
        (tmp_path / folder).mkdir(parents=True)
    for program in ("sed", "grep", "mkdir"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    script = (files("clusterwright.boot") / "scripts/install.sh").read_text().replace("/etc/", "etc/")
    command = [shutil.which("bash"), "-c", f"{RED_HAT}{script}prepare_machine 1.34.3 https://mirror.invalid images"]
    environment = {"PATH": str(tmp_path / "bin"), "PACKAGED": packaged}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=60)

    installed = [line.split()[3:] for line in (tmp_path / "calls").read_text().splitlines()]
    assert installed == [["containerd"], ["kubeadm-1.34.3", "kubelet-1.34.3", "kubectl-1.34.3"]]
    (repositories := configparser.ConfigParser()).read((tmp_path / "etc/yum.repos.d").iterdir())
    assert sorted(repositories.sections()) == (["kubernetes"] if packaged else ["containerd", "kubernetes"])
    assert repositories["kubernetes"]["baseurl"] == "https://mirror.invalid/core:/stable:/v1.34/rpm/"
    # Only dnf has a route to this mirror, so it is left to fetch the key itself.
    assert repositories["kubernetes"]["gpgkey"].startswith(repositories["kubernetes"]["baseurl"])
    assert {repositories[name]["gpgcheck"] for name in repositories.sections()} == {"1"}
    config = tomllib.loads((tmp_path / "etc/containerd/config.toml").read_text())
    assert config == {"SystemdCgroup": True, "config_path": "etc/containerd/certs.d"}


def test_each_image_mirror_becomes_a_host_of_containerd():
    images = {"*": "http://cache.invalid:5000/", "quay.io": "https://harbor.invalid/v2/quay"}
    written = files_of(cloud_config("worker", mirrors={"images": images}))
    hosts = [
        tomllib.loads(written[f"/etc/containerd/certs.d/{name}/hosts.toml"])["host"] for name in ("_default", "quay.io")
    ]
    assert hosts == [
        {"http://cache.invalid:5000": {"capabilities": ["pull", "resolve"]}},
        {"https://harbor.invalid/v2/quay": {"capabilities": ["pull", "resolve"], "override_path": True}},
    ]

"""The upstream programs that the tests run. `make` runs this module to fetch them before any test."""

import os
import shutil
import sys

import pytest

from clusterwright_sandbox import tools


def kubeadm():
    _only_if(sys.platform == "linux", "kubeadm is built for Linux only")
    return [str(tools.fetch({"kubernetes-node": "1.34.3"}) / "bin" / "kubeadm")]


def kube_apiserver():
    return [str(tools.fetch({"kubernetes-server": "1.34.3"}) / "bin" / "kube-apiserver")]


def etcd():
    return [str(tools.fetch({"etcd": "3.4.16"}) / "bin" / "etcd")]


def age():
    return [str(tools.fetch({"age": "1.3.1"}) / "bin" / "age")]


def shellcheck():
    return [str(tools.fetch({"shellcheck": "0.10.0"}) / "bin" / "shellcheck")]


def actionlint():
    return [str(tools.fetch({"actionlint": "1.7.12"}) / "bin" / "actionlint"), "-shellcheck", *shellcheck()]


def cloud_init():
    _only_if(shutil.which("apt-get"), "cloud-init is taken from Debian's or Ubuntu's packages, which needs apt")
    packages = tools.debian_package("cloud-init") / "usr/lib/python3/dist-packages"
    return ["env", f"PYTHONPATH={packages}", sys.executable, "-m", "cloudinit.cmd.main"]


def _only_if(available, reason):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


if __name__ == "__main__":
    actionlint()
    age()
    if sys.platform == "linux":
        kubeadm()
        tools.fetch({"kubernetes-node": "1.33.4"})
        kube_apiserver()
        etcd()
    if shutil.which("apt-get"):
        cloud_init()

"""Finds the programs that the sandbox runs, and fetches pinned builds from conda-forge where they are missing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from clusterwright_sandbox import SandboxError

ENGINE = {"pulumi-core": "3.125.0", "pulumi-sdk-python": "3.125.0"}
TERRAFORM_AWS = {"terraform-provider-aws": "6.46.0"}  # the version that the pinned pulumi-aws wraps
HELM = {"kubernetes-helm": "4.2.0"}
STAND_IN_MARKER = "stand-in"
FETCH_SECONDS = 30 * 60


def tools_folder() -> Path:
    if chosen := os.environ.get("CLUSTERWRIGHT_TOOLS"):
        return Path(chosen).absolute()
    in_own_venv = sys.prefix != sys.base_prefix and os.access(sys.prefix, os.W_OK)
    return Path(sys.prefix, "tools") if in_own_venv else Path.home() / ".cache" / "clusterwright"


def once(label: str, origin: str, make: Callable[[Path], None]) -> Path:
    """Returns the tools folder called `label`, and calls `make` to fill it the first time that it is requested."""
    folder = tools_folder() / label
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock", timeout=FETCH_SECONDS):
            if not complete.exists():
                print(f"Fetching {label} {origin}, once, into {folder.parent}", file=sys.stderr, flush=True)
                make(folder)
                complete.touch()
    except Timeout:
        raise SandboxError(f"Timed out waiting for another process to fetch {label}. End it, and run again.") from None
    except OSError as error:
        raise SandboxError(f"Cannot write {folder}: {error.strerror}. Set CLUSTERWRIGHT_TOOLS to a folder.") from None
    except subprocess.SubprocessError:
        raise SandboxError(f"Cannot fetch {label} {origin}. Check the network, and run again.") from None
    return folder


def fetch(packages: Mapping[str, str]) -> Path:
    """Installs the packages once, and returns their prefix. They are self-contained, so dependencies are skipped."""

    def install(prefix: Path) -> None:
        command = [sys.executable, "-m", "clusterwright_sandbox.conda", str(prefix), json.dumps(dict(packages))]
        subprocess.run(command, check=True, timeout=FETCH_SECONDS)

    # The folder is named after every package, or a shorter list that begins alike would pass for this one.
    return once("+".join(f"{name}-{version}" for name, version in packages.items()), "from conda-forge", install)


def debian_package(name: str) -> Path:
    """Downloads and unpacks a Debian package, and returns its folder.

    The package is never installed, and apt uses private package lists, so this needs no root and does not alter the
    host.
    """

    def unpack(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as draft:
            Path(draft, "lists", "partial").mkdir(parents=True)
            apt = ["apt-get", "-qq", f"-oDir::State::Lists={draft}/lists", f"-oDir::Cache={draft}"]
            for arguments in (["update"], ["download", name]):
                subprocess.run([*apt, "-oAPT::Sandbox::User=root", *arguments], cwd=draft, check=True, timeout=600)
            subprocess.run(["dpkg-deb", "--extract", next(Path(draft).glob("*.deb")), folder], check=True)

    if not shutil.which("apt-get"):
        raise SandboxError(f"{name} is taken from Debian's or Ubuntu's packages, and this system has no apt.")
    return once(name, "from your system's packages", unpack)


def engine() -> Path:
    return Path(shutil.which("pulumi") or fetch(ENGINE) / "bin" / "pulumi")


def real_aws_plugin(version: str) -> Path | None:
    home = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi")
    folder = home / "plugins" / f"resource-aws-v{version}"
    is_stand_in = (folder / STAND_IN_MARKER).exists()  # true when this sandbox runs inside another sandbox
    return folder if (folder / "pulumi-resource-aws").exists() and not is_stand_in else None


def terraform_aws_provider() -> Path:
    return next(fetch(TERRAFORM_AWS).glob("plugins/**/terraform-provider-aws_v*"))

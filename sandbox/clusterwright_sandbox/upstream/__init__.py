"""Real programs that no package has, which `--upstream` builds with Go the first time that it needs them.

Each program has a Go module of its own in this folder, whose `go.mod` pins it and whose `go.sum` holds its checksums.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from clusterwright_sandbox import SandboxError, tools

_GO_VERSION = (1, 26, 6)


@dataclass(frozen=True)
class Program:
    module: str  # its folder here
    name: str
    package: str
    version: str
    version_symbol: str = ""  # the variable that a release build sets to the version


ENGINE = Program(
    "pulumi",
    "pulumi",
    "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    "3.277.0",
    "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version",
)
# By minor version. These are the releases that kubeadm asks for in the sandbox's two versions of Kubernetes.
ETCD = {
    "3.5": Program("etcd-3.5", "etcd", "go.etcd.io/etcd/server/v3", "3.5.21"),
    "3.6": Program("etcd-3.6", "etcd", "go.etcd.io/etcd/server/v3", "3.6.5"),
}
CLOUD_CONTROLLER = Program(
    "aws-cloud-controller",
    "aws-cloud-controller-manager",
    "k8s.io/cloud-provider-aws/cmd/aws-cloud-controller-manager",
    "1.34.3",
    "k8s.io/component-base/version.gitVersion",
)
METRICS_SERVER = Program(
    "metrics-server",
    "metrics-server",
    "sigs.k8s.io/metrics-server/cmd/metrics-server",
    "0.9.0",
    "k8s.io/client-go/pkg/version.gitVersion",
)
IN_MACHINES = (*ETCD.values(), CLOUD_CONTROLLER, METRICS_SERVER)
# The current Python language host is not published as a Go module that can be built, so the engine gets the older one.
_LANGUAGE_HOST = ("pulumi-language-python", "pulumi-language-python-exec")


def built(program: Program) -> Path:
    def make(folder: Path) -> None:
        _build(program, folder / program.name)
        for name in _LANGUAGE_HOST if program is ENGINE else ():
            shutil.copy(tools.fetch(tools.ENGINE) / "bin" / name, folder)

    return tools.once(f"{program.name}-{program.version}", "as Go source, to build it", make) / program.name


def _build(program: Program, output: Path) -> None:
    _require_go(program)
    flags = f"-s -w -X {program.version_symbol}=v{program.version}" if program.version_symbol else "-s -w"
    try:
        subprocess.run(
            ["go", "build", "-buildvcs=false", "-o", output, "-ldflags", flags, program.package],
            cwd=Path(__file__).parent / program.module,
            env=os.environ | {"CGO_ENABLED": "0", "GOWORK": "off"},
            check=True,
            timeout=tools.FETCH_SECONDS,
        )
    except subprocess.CalledProcessError:
        raise SandboxError(
            f"Go could not build {program.name} {program.version}; its error is above. The build needs the Go module "
            f"proxy, and about 8 GB of disk for Go's caches. Fix that, and run again."
        ) from None


def _require_go(program: Program) -> None:
    needed = f"--upstream builds {program.name} with Go {'.'.join(map(str, _GO_VERSION))} or later"
    if not shutil.which("go"):
        raise SandboxError(f"{needed}, and `go` is not on the path. Install it, and run again.")
    version = subprocess.check_output(["go", "env", "GOVERSION"], text=True, timeout=60).strip()
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _GO_VERSION:
        raise SandboxError(f"{needed}, and the `go` on the path is {version}. Install a newer one, and run again.")

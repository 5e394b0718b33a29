"""Current releases of real programs, which `--upstream` builds with Go the first time that it needs them.

Each program has a Go module of its own in this folder, whose `go.mod` pins it and whose `go.sum` holds its checksums.
"""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from clusterwright_sandbox import SandboxError, tools

ENGINE_VERSION = "3.277.0"
_ENGINE_PACKAGE = "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"
_ENGINE_VERSION_SYMBOL = "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version"
# The current Python language host is not published as a Go module that can be built, so the engine gets the older one.
_LANGUAGE_HOST = ("pulumi-language-python", "pulumi-language-python-exec")


def engine() -> Path:
    def make(folder: Path) -> None:
        flags = ["-ldflags", f"-X {_ENGINE_VERSION_SYMBOL}=v{ENGINE_VERSION}"]
        _build("pulumi", _ENGINE_PACKAGE, folder / "pulumi", flags)
        for name in _LANGUAGE_HOST:
            shutil.copy(tools.fetch(tools.ENGINE) / "bin" / name, folder)

    return tools.once(f"pulumi-{ENGINE_VERSION}", "as Go source, to build it", make) / "pulumi"


def _build(module: str, package: str, program: Path, flags: Sequence[str]) -> None:
    if not shutil.which("go"):
        raise SandboxError(f"--upstream builds {program.name} with Go, which is not on the path. Install Go.")
    try:
        subprocess.run(
            ["go", "build", "-buildvcs=false", "-o", program, *flags, package],
            cwd=Path(__file__).parent / module,
            env=os.environ | {"CGO_ENABLED": "0", "GOWORK": "off"},
            check=True,
            timeout=tools.FETCH_SECONDS,
        )
    except subprocess.CalledProcessError:
        raise SandboxError(f"Go could not build {program.name}. Fix the error above, and run again.") from None

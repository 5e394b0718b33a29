"""The one disk image that every machine boots, Debian 13 without Kubernetes, and its package repository."""

import hashlib
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from clusterwright_sandbox import SandboxError, tools
from clusterwright_sandbox.boot import VERSIONS
from clusterwright_sandbox.upstream import IN_MACHINES, built

_PACKAGES = (
    "systemd,systemd-sysv,dbus,cloud-init,containerd,runc,containernetworking-plugins,iptables,nftables,conntrack,"
    "iproute2,mount,procps,kmod,curl,ca-certificates,etcd-server,catatonit,busybox,apt-utils,gpg,gpg-agent"
)
_BUILD_SECONDS = 30 * 60
# Build in private namespaces, so that a crash leaves nothing mounted on the host.
_PRIVATE = ("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc")
_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_OFFERED = ("containerd", "age")  # Debian's own packages, which the sandbox's mirror has
_KEEP_PACKAGES = 'cd "$1/.." && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -oAPT::Sandbox::User=root download'
_CONTENTS = repr((_PACKAGES, _OFFERED))
_KUBERNETES_PACKAGES = ("kubernetes-server", "kubernetes-node", "kubernetes-client")


def root_image() -> Path:
    label = f"machine-image-{hashlib.sha256(_CONTENTS.encode()).hexdigest()[:8]}"
    return tools.once(label, "from Debian's packages", _bootstrap) / "root"


def repository() -> Path:
    """Returns a signed apt repository with the layout of Kubernetes' own. Its packages link to `programs()`."""
    image, script, unit = root_image(), own_file("repository.sh"), own_file("kubelet.service")

    def make(folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "debian").mkdir(parents=True)
        for name in _OFFERED:
            shutil.copy(next(image.parent.glob(f"{name}_*.deb")), folder / "debian" / f"{name}.deb")
        (folder / "kubelet.service").write_text(unit)
        enter = 'mount --bind "$1" "$0/mnt" && mount --rbind /dev "$0/dev" && mount -t tmpfs tmpfs "$0/tmp" && shift'
        command = [
            "sh",
            "-c",
            f'{enter} && exec chroot "$0" "$@"',
            str(image),
            str(folder),
            "bash",
            "-c",
            script,
            "",
            *VERSIONS,
        ]
        subprocess.run([*_PRIVATE, *command], check=True, timeout=600, stdout=sys.stderr, env={"PATH": _PATH})

    digest = hashlib.sha256(repr((_CONTENTS, VERSIONS, script, unit)).encode()).hexdigest()[:8]
    return tools.once(f"machine-packages-{digest}", "from the machines' image", make)


def programs(*, upstream: bool = False) -> dict[str, Path]:
    """Returns the folders of the programs that Debian lacks, keyed by their name under a machine's /usr/lib/sandbox."""
    return {
        **{version: tools.fetch(dict.fromkeys(_KUBERNETES_PACKAGES, version)) / "bin" for version in VERSIONS},
        "coredns": tools.fetch({"coredns": "1.8.4"}) / "bin",
        **({program.module: built(program).parent for program in IN_MACHINES} if upstream else {}),
    }


def command_in(image: Path, program: str) -> list[str]:
    """Returns a command that runs a program from the image's /usr on the host, with the image's own libraries."""
    libraries = image / "usr/lib/x86_64-linux-gnu"
    return [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries), str(image / "usr" / program)]


def own_file(name: str) -> str:
    return files(__package__).joinpath("files", name).read_text("utf-8")


def _bootstrap(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    builder = shutil.which("mmdebstrap") or str(tools.debian_package("mmdebstrap") / "usr/bin/mmdebstrap")
    folder.mkdir()
    command = [builder, "--quiet", "--mode=root", "--variant=apt", f"--include={_PACKAGES}"]
    command += [f"--customize-hook={_KEEP_PACKAGES} {' '.join(_OFFERED)}", "trixie", str(folder / "root")]
    try:
        subprocess.run([*_PRIVATE, *command], check=True, timeout=_BUILD_SECONDS, stdout=sys.stderr)
    except subprocess.SubprocessError:
        raise SandboxError("Cannot build the machines' image with mmdebstrap; see above, and run again.") from None

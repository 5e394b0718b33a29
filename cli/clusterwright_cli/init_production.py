"""The stack file that `init --production` writes.

Its templates are links to the examples in `stacks/`. A wheel holds their contents.
"""

import os
from importlib.resources import files

from clusterwright_cli.commented_yaml import CommentedSpec
from clusterwright_sandbox.boot import MIRRORS, STORE_BUCKET, STORE_URL, VERSIONS
from clusterwright_sandbox.control import MACHINES_VARIABLE, Control
from clusterwright_sandbox.metal import rack

_SCHEMA = "# yaml-language-server: $schema=../stack.schema.json\n"
_FOR_SANDBOX = (
    "# This copy is for the sandbox, and says where it differs. For a real cluster, run init without --sandbox.\n"
)
_OLDER, _NEWER = VERSIONS[-2:]


def production_example(cloud: str, opening: str, *, for_sandbox: bool) -> str:
    """`opening` takes the place of the line `config:`."""
    spec = CommentedSpec((files(__package__) / "template" / f"stack-{cloud}-production.yaml").read_text("utf-8"))
    if cloud != "aws":  # Only AWS has backups by default. With the block in place, no `up` runs until it is filled in.
        spec.uncomment("backup", "bucket", "endpoint", "accessKey", "secretKey", "passphrase")
    if for_sandbox:
        _fit_sandbox(spec, cloud)
    return _SCHEMA + (_FOR_SANDBOX if for_sandbox else "") + str(spec).replace("\nconfig:\n", f"\n{opening}\n", 1)


def _fit_sandbox(spec: CommentedSpec, cloud: str) -> None:
    spec.set("kubernetes.version", _OLDER, f"the sandbox can upgrade from {_OLDER} to {_NEWER}")
    if cloud == "powervs":
        image = f"capibm-powervs-centos-streams10-{_OLDER.replace('.', '-')}-dhcp.ova.gz"
        spec.set("machineDefaults.image.object", image, "the sandbox imports any name")
    if cloud == "metal":
        _use_sandbox_hosts(spec)
    if MACHINES_VARIABLE in os.environ:
        _fit_booted_machines(spec, cloud)
    else:
        _do_without_nodes(spec, cloud)


def _use_sandbox_hosts(spec: CommentedSpec) -> None:
    url = Control().metal_url
    spec.uncomment("bmc", "rootDevice")
    for number, host in enumerate(spec.keys("metal.hosts"), 1):
        spec.set(f"metal.hosts.{host}.bmc", {"address": rack.bmc_of(url, number)}, "the sandbox's")
    for key, value in rack.image_of(url).items():
        spec.set(f"machineDefaults.image.{key}", value, "the sandbox's")


def _fit_booted_machines(spec: CommentedSpec, cloud: str) -> None:
    from clusterwright_sandbox.boot.services import cni_download

    spec.add_after("kubernetes.version", "mirrors", MIRRORS, "the sandbox has no internet")
    spec.add_after("kubernetes.version", "cni", cni_download(), "the sandbox cannot pull Calico")
    if cloud != "metal":
        spec.set("pools.general.count", 1, "fewer than in the example, as all machines share your computer")
    if cloud == "aws":
        spec.comment_out("pools.general.machine", "The sandbox's machines have no block devices.")
        sysctl = {"path": "/etc/sysctl.d/90-site.conf", "content": "net.core.somaxconn = 8192"}
        spec.set("machineDefaults.files", [sysctl], "the sandbox's machines may set only net.*")
        spec.comment_out("addons", "The sandbox has no image for ebs-csi, and for metrics-server only with --upstream.")
    else:
        spec.set("backup.bucket", f"s3://{STORE_BUCKET}/prod")
        spec.set("backup.endpoint", STORE_URL, "the sandbox's own store, whose secrets are set above")
        spec.comment_out("addons", "The sandbox has an image for metrics-server only with --upstream.")


def _do_without_nodes(spec: CommentedSpec, cloud: str) -> None:
    spec.add_after("kubernetes.version", "waitForReady", False, "without --boot, the sandbox's machines do not boot")
    for path in ("addons", *(f"pools.{pool}.labels" for pool in spec.keys("pools"))):
        spec.comment_out(path, "This needs the cluster's API, and so a sandbox with --boot.")
    if cloud != "aws":
        spec.set("backup", False, "the sandbox has a store for backups only with --boot")

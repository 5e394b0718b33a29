"""`clusterwright init`."""

import json
import os
import re
import shlex
import site
import sysconfig
import venv
from importlib.metadata import distribution
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from clusterwright.spec.schema import stack_schema
from clusterwright_cli.errors import UsageError
from clusterwright_cli.init_backup import backup_block
from clusterwright_cli.init_production import production_example
from clusterwright_cli.workflows import TEMPLATES
from clusterwright_sandbox.boot import KUBERNETES, MIRRORS
from clusterwright_sandbox.control import MACHINES_VARIABLE
from clusterwright_sandbox.stack_secrets import stack_opening

_SHIM = "plugins/clusterwright-provider/pulumi-resource-clusterwright-provider"
_LINK = "clusterwright-installation.pth"
_SUPPORTED_VERSION = "1.36.8"
# A public PowerVS image has kubeadm built in, so the version must be one for which an image exists.
_POWERVS_SUPPORTED_VERSION, _POWERVS_SANDBOX_VERSION = "1.35.9", "1.34.7"


def write_project(directory: Path, cloud: str, *, for_sandbox: bool, production: bool = False) -> None:
    stack_name = "prod" if production else "dev"
    example = f"stacks/Pulumi.{stack_name}.yaml"
    values = {
        "cloud": cloud,
        "project": json.dumps(
            re.sub(r"[^\w.-]+", "-", directory.resolve().name, flags=re.ASCII)[:100].strip("-.") or "clusters"
        ),
        "kubernetes": "\n      ".join(_kubernetes(cloud, for_sandbox=for_sandbox)),
        "addons": "" if for_sandbox else _addons(cloud),
        "version_in_image": _version(cloud, for_sandbox=for_sandbox).replace(".", "-"),
        "requirement": _requirement("clusterwright" + {"powervs": "[ibm]", "metal": "[metal]"}.get(cloud, "")),
    }
    stack, secrets = cloud, dict[str, str]()
    if cloud == "metal" and for_sandbox:  # The hosts' BMC addresses depend on where the running sandbox listens.
        from clusterwright_sandbox.metal.rack import BMC_PASSWORD
        from clusterwright_sandbox.metal.stack_values import stack_values

        stack, values, secrets = "metal-sandbox", values | stack_values(), {"bmcPassword": BMC_PASSWORD}
    backup = backup_block(cloud, for_sandbox=for_sandbox)
    values["opening"] = stack_opening(json.loads(values["project"]), secrets | backup.sandbox_secrets)
    values["backup"] = "".join(f"\n    {line}" for line in backup.lines)
    sources = {
        "__main__.py": "main.py.txt",
        "requirements.txt": "requirements.txt",
        ".gitignore": "gitignore",
        _SHIM: "shim.sh",
        example: f"stack-{stack}.yaml",
        **TEMPLATES,
        "Pulumi.yaml": "Pulumi.yaml",  # This is written last, because its presence means that the project is complete.
    }
    texts = {"stack.schema.json": json.dumps(stack_schema(), indent=1) + "\n"} | {
        name: Template((files(__package__) / "template" / source).read_text("utf-8")).safe_substitute(values)
        for name, source in sources.items()
    }
    if production:
        texts[example] = production_example(cloud, values["opening"], for_sandbox=for_sandbox)
    if os.pathsep in str(directory.absolute()):
        raise UsageError(f"Python cannot keep an environment in {directory}. Choose a path without '{os.pathsep}'.")
    try:
        _refuse_another_project(directory)
        # In an existing project, deleted workflows are not restored, because a restored workflow would apply changes.
        is_new = not (directory / "Pulumi.yaml").exists()
        wants_example = production or is_new or not any(directory.glob("stacks/Pulumi.*.yaml"))
        writes_example = wants_example and not (directory / example).exists()
        for name, text in texts.items():
            path = directory / name
            if path.exists():
                print(f"kept    {path}")
            elif writes_example if name == example else is_new or not name.startswith(".github/"):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
                print(f"wrote   {path}")
        (directory / _SHIM).chmod(0o755)
        _link_installation(directory / "venv")
    except OSError as error:
        raise UsageError(
            f"Cannot write {error.filename or directory}: {error.strerror}. Choose another folder."
        ) from None
    if not writes_example:
        return
    unset = [*(["bmcPassword"] if stack == "metal" and not production else []), *backup.unset_secrets]
    secret = [f"pulumi config set --secret {key}" for key in unset]
    edit = [] if for_sandbox else [f"$EDITOR {example}"]
    steps = [f"cd {shlex.quote(str(directory))}", *edit, f"pulumi stack init {stack_name}", *secret, "pulumi up"]
    print("\nNext:", *steps, sep="\n  ")


def prepare_clone(directory: Path) -> None:
    """Gives an existing project the one thing that git does not hold, its `venv/`."""
    if not (directory / "Pulumi.yaml").exists():
        raise UsageError(f"{directory} holds no project yet. To write one, add --cloud aws, powervs or metal.")
    try:
        _refuse_another_project(directory)
        _link_installation(directory / "venv")
    except OSError as error:
        raise UsageError(f"Cannot write {error.filename or directory}: {error.strerror}.") from None


def _version(cloud: str, *, for_sandbox: bool) -> str:
    if cloud == "powervs":
        return _POWERVS_SANDBOX_VERSION if for_sandbox else _POWERVS_SUPPORTED_VERSION
    return KUBERNETES if for_sandbox else _SUPPORTED_VERSION


def _addons(cloud: str) -> str:
    lines = ["addons:", "  metrics-server: {}  # for `kubectl top` and autoscaling pods"]
    lines += ["  ebs-csi: {}  # volumes, with an encrypted gp3 default class"] if cloud == "aws" else []
    return "".join(f"\n    {line}" for line in lines)


def _kubernetes(cloud: str, *, for_sandbox: bool) -> list[str]:
    if for_sandbox and MACHINES_VARIABLE in os.environ:
        from clusterwright_sandbox.boot.services import cni_download

        cni = f"cni: {json.dumps(cni_download())}  # the sandbox cannot pull Calico"
        return [f"version: {KUBERNETES}", cni, f"mirrors: {json.dumps(MIRRORS)}"]
    remark = "  # must match the kubeadm in the image" if cloud == "powervs" else ""
    return [
        f"version: {_version(cloud, for_sandbox=for_sandbox)}{remark}",
        f"waitForReady: {'false  # machines in the sandbox do not boot' if for_sandbox else 'true'}",
    ]


def _refuse_another_project(directory: Path) -> None:
    for name in ("Pulumi.yaml", "__main__.py"):
        if (directory / name).exists() and b"clusterwright" not in (directory / name).read_bytes():
            raise UsageError(f"{directory / name} belongs to another program. Choose an empty folder.")


def _requirement(package: str) -> str:
    """Returns the line for requirements.txt.

    It is never the bare name: Clusterwright is not on PyPI, so pip would fetch a foreign package of that name.
    """
    origin = json.loads(distribution("clusterwright").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{package} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"# {package} @ git+<repository URL>@<commit>"


def _link_installation(folder: Path) -> None:
    """Creates a virtual environment that uses this installation's packages.

    The project's own files then need no path that is specific to this machine.
    """
    packages = Path(sysconfig.get_path("purelib", "venv", vars={"base": str(folder)}))
    has_python = (folder / "bin" / "python").exists()
    if has_python and any(folder.glob("lib/*/site-packages/clusterwright-*.dist-info")):
        print(f"kept    {folder}, which has a Clusterwright of its own")
        return
    # `pulumi install` leaves an environment without Clusterwright, unless requirements.txt says where to get it.
    if not (has_python and packages.is_dir()):
        if folder.exists() and any(folder.iterdir()):
            raise UsageError(
                f"{folder} is not a working environment of Python {sysconfig.get_python_version()}, so it cannot use "
                "this installation. Delete it, and run this command again."
            )
        venv.create(folder, symlinks=True, with_pip=find_spec("pip") is None)  # Pulumi lists packages with pip
    sources = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    lines = [f"import site; site.addsitedir({source!a})\n" for source in sources if Path(source) != packages.absolute()]
    (packages / _LINK).write_text("".join(lines))
    print(f"linked  {folder} to this installation")

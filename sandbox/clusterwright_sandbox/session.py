"""One sandbox: its emulators, and an environment in which plain `pulumi` reaches nothing else."""

import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import botocore.session
from botocore.config import Config

from clusterwright_sandbox import PASSPHRASE, BadRequest, tools
from clusterwright_sandbox.boot import KUBERNETES, STORE_BUCKET, STORE_KEY, STORE_VARIABLE, image
from clusterwright_sandbox.boot.network import Network
from clusterwright_sandbox.control import MACHINES_VARIABLE, URL_VARIABLE, Control
from clusterwright_sandbox.emulator import REWIND, SAVE, Emulator, started
from clusterwright_sandbox.ibm.switches import DEFAULT_TIME_SCALE
from clusterwright_sandbox.metal import rack
from clusterwright_sandbox.upstream import ENGINE, built

REGION = "us-west-2"
CLOUDS = ("aws", "powervs", "metal")
_REMOVED_PREFIXES = ("AWS_", "PULUMI_", "MOTO_", "TF_", "IBMCLOUD_", "IC_", "OS_", "HELM_", MACHINES_VARIABLE)
_AWS_LOGIN = {
    "AWS_REGION": REGION,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_ACCESS_KEY_ID": "SANDBOXACCESSKEY",
    "AWS_SECRET_ACCESS_KEY": "sandbox-secret-access-key",
}
_IBM_PATHS = {
    "IAM": "/iam",
    "PI": "/power/{region}",
    "IS_NG": "/vpc/{region}/v1",
    "TG": "/gateway/v1",
    "RESOURCE_CONTROLLER": "/resource",
    "RESOURCE_MANAGEMENT": "/resource",
    "GT": "/tags",
    "GS": "/search",
}


@dataclass(frozen=True)
class Sandbox:
    environment: dict[str, str]
    description: str
    _folder: Path = Path()
    _emulators: Collection[Emulator] = ()
    can_rewind: bool = False  # False with Ironic or booted machines, whose state is outside the emulators' memory.

    def save(self) -> None:
        """Takes a snapshot of the clouds and Pulumi's state. Call it once, while no command is running."""
        if not self.can_rewind:
            raise BadRequest("A sandbox with bare metal or booted machines cannot be saved.")
        shutil.copytree(self._folder / "state", self._folder / "saved")
        for emulator in self._emulators:
            emulator.order(SAVE)

    def rewind(self) -> None:
        """Restores the snapshot, including its call log and armed faults. The clock is not turned back."""
        if not (self.can_rewind and (self._folder / "saved").exists()):
            raise BadRequest("This sandbox has not been saved.")
        for emulator in self._emulators:
            emulator.order(REWIND)
        shutil.rmtree(self._folder / "state")
        shutil.copytree(self._folder / "saved", self._folder / "state")


@contextmanager
def running(
    clouds: Collection[str] = CLOUDS,
    switches: Collection[str] = (),
    time_scale: float = DEFAULT_TIME_SCALE,
    *,
    boot: bool = False,
    upstream: bool = False,
    policies: Sequence[Mapping[str, Any]] | None = None,
) -> Iterator[Sandbox]:
    """Starts a sandbox, and stops it when the context ends.

    `switches` and `time_scale` configure the IBM simulator. `boot` boots the machines, and moves the calling thread
    into their network. `upstream` runs the real programs that are built on first use. With `policies`, the AWS key
    has those and no others.
    """
    if switches and "powervs" not in clouds:
        raise BadRequest("--switch changes only the IBM simulator, which this sandbox lacks. Use --cloud powervs.")
    if policies is not None and "aws" not in clouds:
        raise BadRequest("--policy limits the AWS key, and this sandbox has no AWS. Use --cloud aws.")
    if boot and (sys.platform != "linux" or platform.machine() != "x86_64" or os.geteuid() != 0):
        raise BadRequest("--boot makes namespaces and control groups, so it needs root, on Linux for x86-64.")
    engine = built(ENGINE) if upstream else tools.engine()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cw-", ignore_cleanup_errors=True)))
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(_REMOVED_PREFIXES)}
        settings, emulators, parts = _settings(folder, engine), [], []

        def start(command: list[str], environment: dict[str, str]) -> str:
            emulators.append(stack.enter_context(started(command, environment)))
            return emulators[-1].url

        if upstream:
            parts.append(f"The engine is Pulumi {ENGINE.version}.")
        plugin = _install_aws_plugin(folder / "home" / "plugins") if "aws" in clouds else ""
        if boot:  # This must follow every other download, because it enters a network that has no outside access.
            image.repository()
            settings["PATH"] += f"{os.pathsep}{image.programs(upstream=upstream)[KUBERNETES]}"
            settings[MACHINES_VARIABLE] = inherited[MACHINES_VARIABLE] = str(folder / "boot" / "machines")
            settings["NO_PROXY"] = settings["no_proxy"] = "*"
            (folder / "boot").mkdir()
            stack.enter_context(Network(image.root_image(), folder / "boot").entered())
        if "aws" in clouds:
            url = start(["aws"], inherited)
            settings |= {"AWS_ENDPOINT_URL": url, **_AWS_LOGIN}
            parts.append(f"AWS is moto behind a strict front at {url}, driven by {plugin}.")
        if "powervs" in clouds:
            url = start(["ibm", str(time_scale), *switches], inherited)
            settings |= {f"IBMCLOUD_{service}_API_ENDPOINT": url + path for service, path in _IBM_PATHS.items()}
            settings["IBMCLOUD_API_KEY"] = "sandbox-api-key"
            parts.append(f"IBM Cloud is a simulator at {url}, whose delays are IBM's times {time_scale:g}.")
        if "metal" in clouds:
            url = start(["metal", str(folder / "metal")], inherited | _no_proxy_settings())
            settings |= {"OS_ENDPOINT": url, "OS_USERNAME": rack.IRONIC_USER, "OS_PASSWORD": rack.IRONIC_PASSWORD}
            parts.append(f"Bare metal is real Ironic at {url}, with {rack.HOSTS} hosts in a Redfish emulator.")
        environment = inherited | settings | {URL_VARIABLE: " ".join(emulator.url for emulator in emulators)}
        if policies is not None:
            Control(environment).limit(_AWS_LOGIN["AWS_ACCESS_KEY_ID"], policies)
        if boot:
            command = ["boot", str(folder / "boot"), *(["upstream"] if upstream else [])]
            # The store belongs to no cloud, so it is in no inventory, and meets no fault.
            store = {STORE_VARIABLE: _start_store(stack, inherited)} if set(clouds) - {"aws"} else {}
            stack.enter_context(started(command, environment | store, cleans_up=True))
        machines = f"boot as namespaces, in ${MACHINES_VARIABLE}" if boot else "are records, and do not boot"
        description = " ".join([*parts, f"Machines {machines}."])
        yield Sandbox(environment, description, folder, emulators, can_rewind=not boot and "metal" not in clouds)


def _start_store(stack: ExitStack, environment: dict[str, str]) -> str:
    """Starts another AWS emulator, as an S3-compatible store with one bucket. Returns its URL."""
    url = stack.enter_context(started(["aws"], environment)).url
    login = {"aws_access_key_id": STORE_KEY, "aws_secret_access_key": STORE_KEY}
    s3 = botocore.session.get_session().create_client(
        "s3", "us-east-1", endpoint_url=url, config=Config(proxies={}), **login
    )
    s3.create_bucket(Bucket=STORE_BUCKET)
    return url


def _settings(folder: Path, engine: Path) -> dict[str, str]:
    """Returns the environment that all sandboxes share. It holds no credentials: only emulated clouds get any."""
    (folder / "state").mkdir()
    programs = [Path(sys.executable).parent, engine.parent, tools.fetch(tools.HELM) / "bin"]
    return {
        "PATH": os.pathsep.join([*map(str, programs), os.environ.get("PATH", "")]),
        **{f"HELM_{kind}_HOME": str(folder / "helm" / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA")},
        **_no_proxy_settings(),
        "PULUMI_HOME": str(folder / "home"),
        "PULUMI_BACKEND_URL": f"file://{folder / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",  # A profile could otherwise turn AWS_ENDPOINT_URL off.
    }


def _no_proxy_settings() -> dict[str, str]:
    hosts = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1,localhost"]))
    return {"NO_PROXY": hosts, "no_proxy": hosts}


def _install_aws_plugin(plugins: Path) -> str:
    """Installs the real AWS plugin or the stand-in, and returns a description of the one that it chose.

    The stand-in's executable exists only in this Pulumi home, which is deleted with the sandbox.
    """
    sdk = version("pulumi-aws")
    folder = plugins / f"resource-aws-v{sdk}"
    plugins.mkdir(parents=True)
    if real := tools.real_aws_plugin(sdk):
        folder.symlink_to(real.absolute())
        return f"the real pulumi-aws {sdk} plugin"
    places = [tools.terraform_aws_provider(), tools.tools_folder()]
    command = [sys.executable, "-m", "clusterwright_sandbox.standin", *map(str, places)]
    folder.mkdir()
    (folder / tools.STAND_IN_MARKER).touch()
    script = folder / "pulumi-resource-aws"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return "a stand-in for the pulumi-aws plugin that calls the real Terraform AWS provider"

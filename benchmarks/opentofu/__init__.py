"""The AWS example's topology for OpenTofu, with the provider binary and the settings that the sandbox gives Pulumi."""

import base64
import json
import os
import random
import shutil
from collections.abc import Mapping
from pathlib import Path

from benchmarks.commands import Cost, Shell
from benchmarks.stacks import example
from clusterwright.aws import payload as aws_payload
from clusterwright.aws import policies
from clusterwright.layout.backups import location_of
from clusterwright.spec import parse_spec
from clusterwright_sandbox import tools
from clusterwright_sandbox.session import REGION
from clusterwright_sandbox.standin.launch import PROVIDER_SETTINGS

_VERSION = "1.11.5"
_CLUSTER_ID = "0penopentofu"
_PAYLOAD_BYTES = {"control-plane": 11_000, "worker": 4_500}  # about the size of Clusterwright's packed payloads
UNATTENDED = ("-auto-approve", "-input=false", "-no-color")


class Tofu:
    def __init__(self, folder: Path, environment: Mapping[str, str], **variables: object) -> None:
        programs = tools.fetch({"opentofu": _VERSION}) / "bin"
        settings = {"PATH": f"{programs}{os.pathsep}{environment['PATH']}", "TF_CLI_CONFIG_FILE": os.devnull}
        # For S3 Control, the provider puts the account's id before the endpoint's address. A proxy setting makes such a
        # call end at the sandbox all the same.
        settings |= dict.fromkeys(
            ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), environment["AWS_ENDPOINT_URL"]
        )
        settings |= dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1")
        self.environment = {**environment, **PROVIDER_SETTINGS, **settings}
        self._shell = Shell(folder, self.environment)
        folder.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("main.tf"), folder)
        (folder / "terraform.tfvars.json").write_text(json.dumps(_documents() | variables))
        self._shell.run("tofu", "init", "-no-color", f"-plugin-dir={tools.fetch(tools.TERRAFORM_AWS) / 'plugins'}")

    def preview(self) -> Cost:
        return self._shell.run("tofu", "plan", "-no-color")

    def up(self) -> Cost:
        return self._shell.run("tofu", "apply", *UNATTENDED)

    def empty_preview(self) -> Cost:
        return self._shell.run("tofu", "plan", "-no-color", "-detailed-exitcode")

    def destroy(self) -> Cost:
        return self._shell.run("tofu", "destroy", *UNATTENDED)


def _documents() -> dict[str, object]:
    """Returns ready-made policies, user data and payloads, so OpenTofu generates no keys and no cloud-config."""
    noise, backups = random.Random(0), location_of(parse_spec(example("aws")), _CLUSTER_ID)
    return {
        "trust_policy": policies.TRUST_EC2,
        "role_policies": {
            "control-plane": policies.machine_policy(_CLUSTER_ID, control_plane=True, backups=backups),
            "worker": policies.machine_policy(_CLUSTER_ID, control_plane=False),
        },
        "backup_bucket": backups["bucket"],
        "user_data": aws_payload.user_data(REGION, "opentofu/", ()),
        "payloads": {role: base64.b64encode(noise.randbytes(size)).decode() for role, size in _PAYLOAD_BYTES.items()},
    }

"""Fetches what the sandbox needs ahead of its first run."""

import sys
from importlib.metadata import version

from clusterwright_sandbox import SandboxError, tools

try:
    tools.engine()
    tools.fetch(tools.HELM)
    if not tools.real_aws_plugin(version("pulumi-aws")):
        tools.terraform_aws_provider()
except SandboxError as error:
    sys.exit(str(error))

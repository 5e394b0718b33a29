"""Installs packages from conda-forge. Arguments: the prefix, and versions by name as JSON.

This runs as a separate process and ends with `os._exit`, because rattler's threads sometimes crash Python's shutdown.
"""

import asyncio
import json
import os
import sys

import rattler


async def _install(prefix: str, packages: dict[str, str]) -> None:
    specs = [f"{name}=={version}" for name, version in packages.items()]
    solved = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    wanted = [record for record in solved if record.name.normalized in packages]
    await rattler.install(wanted, prefix, show_progress=sys.stderr.isatty())


try:
    asyncio.run(_install(sys.argv[1], json.loads(sys.argv[2])))
except Exception as error:  # rattler's errors share no base class
    print(repr(error), file=sys.stderr, flush=True)
    os._exit(1)
os._exit(0)

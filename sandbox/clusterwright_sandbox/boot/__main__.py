"""Runs the hypervisor, then removes the machines' files and control groups, even if the sandbox was killed.

Arguments: the folder that holds the machines, and `upstream` if that is on.
"""

import os
import shutil
import subprocess
import sys

from clusterwright_sandbox.boot.cgroups import Cgroups

folder, cgroups = sys.argv[1], Cgroups(os.getpid())
cgroups.remove()
hypervisor = [sys.executable, "-m", f"{__package__}.hypervisor", str(os.getpid()), *sys.argv[1:]]
subprocess.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", *hypervisor], check=False)
cgroups.remove()
shutil.rmtree(folder, ignore_errors=True)

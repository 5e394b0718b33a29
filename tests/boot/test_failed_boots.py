"""A boot that has failed ends `up` with its cause, and the remedy in the error works."""

import json
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.support.booted import BOOTS

pytestmark = [*BOOTS, pytest.mark.slow]
START_AGAIN = "run `pulumi destroy` and then `pulumi up`"


def failed_up(project):
    """Returns the output, and prints how long after the failure it ended. The timeout would take half an hour."""
    text = project.up(fails=True)
    logs = Path(project.environment["CLUSTERWRIGHT_MACHINES"]).glob("*/var/log/cloud-init-output.log")
    failures = [log.stat().st_mtime for log in logs if " failed to boot: " in log.read_text()]
    print(f"`up` ended {time.time() - max(failures):.0f} s after the last line of a failed boot")
    assert "Gave up" not in text
    statuses = Counter(re.findall(r"(?:Gate|Step) \S+ \w+ing \S+ (?:\[.*?\]; )?(waiting for .*)", text))
    assert max(statuses.values(), default=1) == 1
    assert not re.search(r"waiting for .*[a-z]Error", text)
    return text


@pytest.mark.parametrize("cloud", ["aws"])
def test_each_failure_is_reported_with_its_output_and_its_remedy_works(account, project, cluster):
    commands = ["echo the mirror is down >&2", "ls /nowhere --password=hunter2"]
    cluster.edit(protect=True, controlPlane={"preKubeadm": commands})
    text = failed_up(project)
    assert "the preKubeadm command `ls /nowhere ...` ended with status 2" in text
    assert ("| the mirror is down" in text, START_AGAIN in text) == (True, True)

    # A corrected spec alone would roll the control plane, which needs the cluster that it never started.
    cluster.edit(controlPlane={"preKubeadm": None}, kubernetes={"etcdArgs": {"no-such-flag": "1"}})
    assert START_AGAIN in project.up(fails=True)
    project.pulumi("state", "unprotect", "--all", "--yes")
    project.destroy()

    text = failed_up(cluster.edit(protect=None))
    assert ("etcd keeps crashing" in text, "not defined: -no-such-flag" in text, START_AGAIN in text) == (True,) * 3
    project.destroy()

    worker = {"preKubeadm": ["echo the disk is on fire", "exit 3"]}
    text = failed_up(cluster.edit(kubernetes={"etcdArgs": None}, pools={"general": worker}))
    assert re.search(r"general-0 \S+ failed to boot: the preKubeadm command `exit 3` ended with status 3", text)
    assert ("| the disk is on fire" in text, "pulumi destroy" in text) == (True, False)

    # This fails only once its node is Ready.
    ready = "kubectl --kubeconfig /etc/kubernetes/kubelet.conf get node $(hostname -s).us-west-2.compute.internal"
    after = [f"until {ready} | grep -w Ready; do sleep 2; done", "sleep 15", "echo no licence; false"]
    text = failed_up(cluster.edit(pools={"general": {"preKubeadm": None, "postKubeadm": after}}))
    assert ("the postKubeadm command `false` ended with status 1" in text, "| no licence" in text) == (True, True)
    # The stack has no outputs until an `up` has passed.
    cluster.connect(json.dumps(project.json("clusterwright", "kubeconfig", "--json")))
    status = project.run("clusterwright", "status", fails=True)
    assert ("its postKubeadm has failed" in status, "not finished building" in status) == (True, True)
    assert cluster.kubectl(*re.search(r"`kubectl (annotate .*?)`", text)[1].split())
    project.up()
    cluster.assert_whole()
    assert len(account.inventory()["instance"]) == 2

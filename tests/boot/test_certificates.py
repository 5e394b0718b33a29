"""Control planes renew their own certificates."""

import pytest

from clusterwright_provider.kubernetes.served_certificates import served_expiries
from tests.support.booted import BOOTS
from tests.support.project import conditions_in, wait_until

pytestmark = [*BOOTS, pytest.mark.slow]


@pytest.mark.parametrize("cloud", ["aws"])
def test_certificates_of_minutes_are_renewed_twice_while_the_api_serves(account, project, cluster):
    cluster.edit(kubernetes={"certificateLifetime": "4m"}, controlPlane={"count": 3}).up()
    outputs, running = project.outputs(), cluster.running()
    nodes = {name: machine["node"] for name, machine in outputs["machines"].items() if name.startswith("control")}
    servers = {"kubeconfig": outputs["kubeconfig"], "nodes": nodes, "port": 6443}
    served = {name: set() for name in nodes}

    def has_renewed_twice():
        for name, expiry in served_expiries(servers).items():
            served[name].add(expiry)
        return all(len(expiries) >= 3 for expiries in served.values())

    cluster.connect()
    with cluster.probed() as seen:
        wait_until(has_renewed_twice, 600, pause=5)
    assert max(seen["gaps"]) <= 10

    # Every first certificate has expired by now, so this needs each controller and each member to use a new one.
    assert cluster.kubectl("create", "deployment", "web", "--image=sandbox.invalid/toolbox:1", "--", "sleep", "999")
    assert cluster.kubectl("rollout", "status", "deployment/web", "--timeout=3m")
    wait_until(lambda: cluster.kubectl("exec", "deployment/web", "--", "echo", "alive"), 60)
    assert project.json("clusterwright", "backup", "now", "--json")["name"]
    cluster.assert_whole()
    project.up("--expect-no-changes")
    assert (conditions_in(project.outputs())["CertificatesValid"], cluster.running()) == (("True", "Valid"), running)
    project.destroy()
    assert account.inventory() == {}

"""The lifecycle holds whichever way IBM goes on each unconfirmed point. Other tests have every switch off."""

import pytest

from clusterwright_sandbox.ibm.switches import Switch
from tests.support.account import counts
from tests.support.creates import SMALLEST_POWERVS_CLUSTER
from tests.support.ibm_account import ED25519_KEY, RSA_KEY
from tests.support.specs import powervs_spec


@pytest.mark.parametrize(
    "switches",
    [pytest.param(list(Switch), id="all"), *(pytest.param([one], id=one, marks=pytest.mark.slow) for one in Switch)],
)
def test_the_lifecycle_holds(account, project, switches):
    project.configure(powervs_spec(name="a" * 63, machineDefaults={"sshKeys": [ED25519_KEY, RSA_KEY]}))
    account.fault("CreateDhcpServer", "fail-after")
    assert "warning" not in project.up()
    tagged = SMALLEST_POWERVS_CLUSTER["tagged"] - (2 if Switch.NO_CRNS in switches else 0)  # the image and the network
    assert counts(account.inventory()) == SMALLEST_POWERVS_CLUSTER | {"tagged": tagged}
    project.refresh("--expect-no-changes")
    project.expect_no_changes()
    assert "warning" not in project.destroy()
    assert account.inventory() == {}

"""Rolls of control planes that are kept on separate hosts."""

import pytest

from clusterwright_provider.powervs import create_or_adopt
from tests.integration.rig.engine import Failed
from tests.integration.rig.stack import CONTROL_PLANES, cluster_with_new, replacing

pytestmark = pytest.mark.slow

PACKED = {"controlPlane": {"spread": False}}


def hosts_in_groups(stack, built):
    """Returns, for each of the cluster's placement groups, how many hosts its members are on."""
    now, account = stack.account.inventory(), stack.account
    (workspace,) = set(now["workspace"]) - set(built.foreign["workspace"])
    groups = set(now["placement-group"]) - set(built.foreign["placement-group"])
    return [len(set(account.placed(workspace, group).values())) for group in groups]


def test_with_no_host_to_spare_a_roll_stops_unharmed_and_finishes_without_surge(stack, built, monkeypatch):
    monkeypatch.setattr(create_or_adopt, "SETTLE_SECONDS", 0)
    stack.account.set_hosts(count=3)
    with pytest.raises(Failed, match=r"`controlPlane\.rollout\.surge: 0`"):
        stack.up(replacing("control-plane-1"))
    stack.assert_consists_of(cluster_with_new())
    stack.up(replacing("control-plane-1"), {"controlPlane": {"rollout": {"surge": 0}}})
    stack.assert_consists_of(cluster_with_new("control-plane-1"))
    assert hosts_in_groups(stack, built) == [3]


def test_switching_spread_rolls_the_control_planes_and_the_group_goes_last(stack, built):
    stack.account.set_hosts(count=3)
    stack.up(PACKED)
    stack.assert_consists_of(cluster_with_new(*CONTROL_PLANES))
    assert stack.events()[-1] == "the cloud is called: DeletePlacementGroup"
    assert hosts_in_groups(stack, built) == []
    assert not stack.up(PACKED)

    stack.up()
    stack.assert_consists_of([label.replace("#2", "#3") for label in cluster_with_new(*CONTROL_PLANES)])
    assert hosts_in_groups(stack, built) == [3]
    assert not stack.up()

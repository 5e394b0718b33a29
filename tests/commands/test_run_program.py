"""`--run-program` while a roll is pending."""

import pytest

from tests.support.specs import merged


@pytest.mark.upstream
@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["powervs"])
def test_a_destroy_deletes_nothing_and_names_the_flag(cluster):
    roll = {"kubernetes": {"waitForReady": True}, "pools": {"general": {"replace": {"general-0": 1}}}}
    project = cluster.project.configure(merged(cluster.spec, roll))
    assert "without --target, --exclude or --run-program" in project.destroy("--run-program", fails=True)
    assert cluster.is_untouched()
    project.destroy()
    assert cluster.account.inventory() == cluster.empty

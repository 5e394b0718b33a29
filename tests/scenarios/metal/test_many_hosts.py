"""Twenty hosts at once."""

import pytest

from clusterwright_provider.metal.pacing import POLLS_A_SECOND
from tests.support.project import wait_until
from tests.support.site import DEPLOYED, ERASED, REMOVED

HOSTS = range(1, 21)


@pytest.mark.slow
def test_twenty_hosts_are_provisioned_side_by_side_and_share_one_polling_budget(site, project):
    project.configure(site.spec(HOSTS[:3], HOSTS[3:]))
    # No write ends until all have begun, so `up` ends only if they are side by side.
    site.fault("WriteImage", "hold", times=len(HOSTS))
    running = project.start("pulumi", "up", "--yes", "--skip-preview", "--non-interactive", "--parallel", "32")
    wait_until(lambda: "error" in running.text or len(site.inventory().get("written-disk", ())) == len(HOSTS))
    assert "error" not in running.text
    start = len(site.calls())
    wait_until(lambda: running.ended or len(site.calls()) >= start + 60)
    polls = site.calls()[start:]
    site.fault("WriteImage", "off")
    assert running.finish().status == 0, running.text

    assert {call["operation"] for call in polls} == {"GetNode"}
    # A slow Ironic may answer several at once, but never more than one for each host.
    assert len(polls) <= POLLS_A_SECOND * (polls[-1]["time"] - polls[0]["time"]) + len(HOSTS)
    assert [site.events(number) for number in HOSTS] == [DEPLOYED] * len(HOSTS)
    project.expect_no_changes()
    project.destroy("--parallel", "32")
    assert [site.events(number) for number in HOSTS] == [DEPLOYED + (ERASED if n <= 3 else REMOVED) for n in HOSTS]
    assert site.inventory() == {}

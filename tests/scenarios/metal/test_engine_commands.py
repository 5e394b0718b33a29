"""Pulumi's other commands, on hosts."""

import pytest

from tests.support.site import DEPLOYED, ERASED
from tests.support.specs import merged

ENGINES = [pytest.param("pinned", marks=pytest.mark.slow), pytest.param("current", marks=pytest.mark.upstream)]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_host_whose_delete_failed_keeps_its_claim_under_continue_on_error(site, project, engine):
    """The first `up` fails, so the node has no receipt, and the guard would take it for a stray.

    The engine skips the guard only because the host depends on it.
    """
    site.fault("WriteImage", "end-in-error")
    project.configure(site.spec()).up(fails=True)
    site.fault("EraseDisksFully", "end-in-error", times=3)
    project.destroy("--continue-on-error", fails=True)
    assert len(site.inventory().get("claimed-node", ())) == 1
    project.destroy()
    assert site.inventory() == {}


@pytest.mark.upstream
def test_a_tainted_host_is_refused_until_it_is_untainted(site, project):
    project.configure(site.spec([1], spares=[2])).up()
    for name, words in {"host-01": "controlPlane.replace", "host-02": "It is a spare"}.items():
        urn = project.urn("MetalHost", f"cluster-{name}")
        project.pulumi("state", "taint", urn, "--yes")
        text = project.up(fails=True)
        assert words in text
        assert "`pulumi state untaint`" in text
        project.pulumi("state", "untaint", urn, "--yes")
    project.expect_no_changes()
    project.destroy("--run-program")
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@pytest.mark.slow
def test_plain_http_is_refused_before_any_call_and_destroy_still_works(site, project):
    # The resolver takes this short form for 127.0.0.1. The check does not, so the sandbox stands for a remote Ironic.
    project.environment["OS_ENDPOINT"] = site.metal_url.replace("127.0.0.1", "127.1")
    project.environment |= {"NO_PROXY": "*", "no_proxy": "*"}
    spec = site.spec([], spares=[1])
    assert "OS_ENDPOINT" in project.configure(spec).up(fails=True)
    assert site.calls() == []
    project.configure(merged(spec, {"metal": {"allowHttp": True}})).up()
    assert "set metal.allowHttp: true" in project.configure(spec).preview(fails=True)
    project.destroy("--refresh")
    assert site.inventory() == {}

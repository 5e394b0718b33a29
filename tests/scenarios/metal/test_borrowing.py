"""Nodes that someone else enrolled, and what an operator does to ours."""

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.site import DEPLOYED, ERASED, REMOVED, set_password
from tests.support.specs import example, merged

THEIRS = (
    "name",
    "driver_info",
    "properties",
    "extra",
    "automated_clean",
    "provision_state",
    "instance_uuid",
    "retired",
)


def borrowing(site, **overrides):
    return merged(example("metal"), {"machineDefaults": {"image": rack.image_of(site.metal_url)}} | overrides)


def as_enrolled(site):
    return [{key: site.node(number)[key] for key in (*THEIRS, "instance_info")} for number in (1, 2, 3)]


def enrol_three(site):
    site.enrol(1, "manage", "provide", extra={"rack": "7"})
    site.enrol(2, "manage", automated_clean=False)
    site.enrol(3, "manage")


def test_enrolled_nodes_are_claimed_and_on_destroy_released_as_they_were(site, project):
    enrol_three(site)
    before = as_enrolled(site)
    site.enrol(4, "manage", "power on")
    running = {"hosts": {"r7-04": {"bootMac": rack.mac_of(4)}}}
    assert "r7-04 (52:54:00:c1:00:04) is powered on" in project.configure(borrowing(site, metal=running)).preview(
        fails=True
    )
    assert "r7-01 is node theirs-1, which someone else enrolled" in project.configure(borrowing(site)).preview_and_up()
    assert site.inventory()["claimed-node"] == ["theirs-1", "theirs-2", "theirs-3"]
    assert [site.events(n) for n in (1, 2, 3)] == [DEPLOYED, DEPLOYED, []]
    assert 'kube-vip.yaml"\n' not in site.host(1)["disk"]["userData"]
    assert "warning" not in project.destroy()
    assert as_enrolled(site) == before
    assert [site.events(n) for n in (1, 2, 3)] == [DEPLOYED + ERASED, DEPLOYED + REMOVED, []]


@pytest.mark.slow
def test_audit_releases_a_lost_cluster_unwiped_and_never_as_available(site, project):
    enrol_three(site)
    site.run_foreign_image(9)
    spec = borrowing(site, metal={"hosts": site.spec([4])["metal"]["hosts"], "bmc": site.spec()["metal"]["bmc"]})
    spec["pools"]["general"]["hosts"].append("host-04")
    project.configure(spec).up()
    cluster_id = project.outputs()["clusterId"]
    text = project.run("clusterwright", "audit", "--id", cluster_id, "--delete", typed=f"{cluster_id}\n")
    assert "r7-01 was not wiped" in text
    assert [site.events(n) for n in (1, 2, 4, 9)] == [*[[*DEPLOYED, "power off"]] * 3, DEPLOYED]
    assert [site.node(n)["provision_state"] for n in (1, 2, 3)] == ["manageable"] * 3
    assert ([site.node(n)["retired"] for n in (1, 2, 3)], "r7-01 is left retired" in text) == (
        [True, False, False],
        True,
    )
    inventory = site.inventory()
    assert (inventory["node"], "claimed-node" in inventory) == ([f"theirs-{n}" for n in (1, 2, 3, 9)], False)


@pytest.mark.slow
def test_a_node_in_use_or_missing_is_refused_at_preview(site, project):
    site.run_foreign_image(1)
    site.enrol(2, "manage", instance_uuid="11111111-1111-4111-8111-111111111111")
    start = len(site.calls())
    for number, words in {1: "is active, and not available", 2: "in use as instance", 3: "Ironic has no node"}.items():
        spec = site.spec([number])
        del spec["metal"]["hosts"][rack.name_of(number)]["bmc"]
        assert words in project.configure(spec).preview(fails=True)
    spec = site.spec([4], metal={"hosts": {"host-04": {"bmc": {"address": "ipmi://127.0.0.1:9"}}}})
    assert "needs the hardware type ipmi, which Ironic lacks" in project.configure(spec).preview(fails=True)
    project.environment["OS_PASSWORD"] = "wrong"
    assert "refused the login. Set OS_USERNAME" in project.preview(fails=True)
    assert site.writes(start) == []


@pytest.mark.slow
def test_a_node_that_an_operator_holds_is_left_alone_and_named(site, project):
    project.configure(site.spec()).up()
    maintenance = f"nodes/{site.node(1)['uuid']}/maintenance"
    site.ask("PUT", maintenance, {"reason": "new fan"})
    project.expect_no_changes()
    assert "in maintenance (new fan), so it is left alone" in project.destroy(fails=True)
    site.ask("DELETE", maintenance)
    site.patch(1, protected=True)
    assert "has protected" in project.destroy(fails=True)
    assert site.events(1) == DEPLOYED
    site.patch(1, protected=False)
    project.destroy()
    assert site.inventory() == {}


@pytest.mark.slow
def test_a_node_that_another_user_took_while_it_was_empty_is_theirs(site, project):
    project.configure(site.spec([1], [2])).up()
    site.move(2, "deleted")
    site.patch(2, instance_uuid="11111111-1111-4111-8111-111111111111")
    site.move(2, "power on")
    events = site.events(2)
    assert "another user of Ironic took" in project.preview(fails=True)
    assert "warning: host-02 is left as it is" in project.destroy()
    assert (site.events(2), site.node(2)["extra"], site.inventory()["port"]) == (events, {}, [rack.mac_of(2)])


@pytest.mark.slow
def test_a_spare_that_an_operator_has_deployed_is_not_wiped(site, project):
    project.configure(site.spec([], spares=[1])).up()
    site.move(1, "provide")
    site.deploy_foreign_image(1)
    events = site.events(1)
    assert "another user of Ironic took" in project.up(fails=True)
    assert "host-01 is left as it is" in project.destroy()
    assert (site.events(1), site.node(1)["provision_state"]) == (events, "active")


@pytest.mark.slow
def test_a_new_password_waits_for_the_operator_and_a_lost_claim_is_reported(site, project):
    project.configure(site.spec()).up()
    maintenance = f"nodes/{site.node(1)['uuid']}/maintenance"
    site.ask("PUT", maintenance, {"reason": "new fan"})
    site.fault("Bmc", "rotate-password")
    set_password(project, rack.ROTATED_BMC_PASSWORD)
    assert "in maintenance (new fan)" in project.up(fails=True)
    site.ask("DELETE", maintenance)
    project.up()
    site.move(1, "power off")
    assert site.events(1) == [*DEPLOYED, "power off"]

    site.patch(1, extra={})
    assert "has lost the cluster's claim" in project.destroy()
    assert site.events(1) == [*DEPLOYED, "power off"]


@pytest.mark.slow
def test_a_state_from_before_the_control_plane_makes_no_new_keys(site, project):
    project.configure(site.spec([], spares=[1])).up()
    older = project.state()
    project.configure(site.spec([1])).up()
    project.import_state(older)
    assert "lost this cluster's certificate authorities" in project.up(fails=True)
    assert site.events(1) == DEPLOYED

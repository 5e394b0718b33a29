"""Edits of a cluster that exists."""

import pytest

from tests.support.account import A, B, C, D, objects
from tests.support.specs import merged, spec


def subnets(account):
    listed = account.ec2.describe_subnets(Filters=[{"Name": "tag-key", "Values": ["clusterwright/cluster-id"]}])
    return {(s["AvailabilityZone"], s["CidrBlock"], s["SubnetId"]) for s in listed["Subnets"]}


@pytest.mark.slow
def test_surviving_zones_keep_their_ranges_subnets_and_machines(account, project):
    def apply(zones):
        project.configure(spec(control_planes=3, workers=3, aws={"zones": zones}))
        text, outputs = project.preview_and_up(), project.outputs()
        assert {zone for zone, _, _ in subnets(account)} == set(zones)
        assert account.instances().keys() == {machine["id"] for machine in outputs["machines"].values()}
        (balancer,) = account.elbv2.describe_load_balancers()["LoadBalancers"]
        assert {zone["ZoneName"] for zone in balancer["AvailabilityZones"]} == set(zones)
        return text, outputs, subnets(account)

    _, first, first_subnets = apply([A, B, C])
    text, second, second_subnets = apply([C, A])
    assert second_subnets == {subnet for subnet in first_subnets if subnet[0] != B}
    moved = {name for name, machine in first["machines"].items() if second["machines"][name] != machine}
    assert moved == {name for name, machine in first["machines"].items() if machine["zone"] == B}
    assert "Takes control-plane-1, general-1 out without a drain" in text
    assert f"Deletes a NAT gateway and its public address in {B}." in text

    project.refresh()
    project.expect_no_changes()

    _, third, third_subnets = apply([A, C, D])
    assert third_subnets > second_subnets
    assert third["machines"] == second["machines"]
    assert first["endpoint"] == second["endpoint"] == third["endpoint"]
    assert first["kubeconfig"] == third["kubeconfig"]
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_edits_apply_in_place_or_are_refused(account, project):
    first = spec(
        workers=2, aws={"zones": [A, B], "network": {"nat": "single"}}, api={"allowedCidrs": ["203.0.113.0/24"]}
    )
    project.configure(first).up()
    machines, built = project.outputs()["machines"], account.inventory()

    refused = {"name": "other", "kubernetes": {"version": "1.35.0", "podCidr": "172.20.0.0/16"}, "api": {"port": 443}}
    text = project.configure(merged(first, refused)).up(fails=True)
    for words in (
        "name: changes from dev to other",
        "api.port: changes",
        "kubernetes.podCidr: changes",
        "needs a roll",
    ):
        assert words in text
    assert account.inventory() == built

    edit = {
        "api": {"allowedCidrs": ["198.51.100.0/24"]},
        "aws": {"tags": {"team": "platform"}, "network": {"nat": None}},
        "pools": {"general": {"count": 1}, "batch": {"count": 1, "machine": {"type": "m7g.large"}}},
    }
    project.configure(merged(first, edit)).preview_and_up()
    edited, instances = project.outputs()["machines"], account.instances()
    assert instances.keys() == {edited[name]["id"] for name in ("control-plane-0", "general-0", "batch-0")}
    assert (edited["control-plane-0"], edited["general-0"]) == (machines["control-plane-0"], machines["general-0"])
    assert all({"Key": "team", "Value": "platform"} in instance["Tags"] for instance in instances.values())
    assert instances[edited["batch-0"]["id"]]["Architecture"] == "arm64"
    assert len(account.inventory()["nat-gateway"]) == 2
    assert {*built["nat-gateway"], *built["subnet"], *built["balancer"]} < objects(account.inventory())
    project.expect_no_changes()

    project.configure(merged(merged(first, edit), {"aws": {"network": {"nat": "single"}}})).up()
    assert account.inventory()["nat-gateway"] == built["nat-gateway"]
    project.destroy()
    assert account.inventory() == {}

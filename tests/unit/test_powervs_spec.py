"""The PowerVS spec, and the names that carry ownership."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterwright.layout.names import ID_ALPHABET
from clusterwright.powervs import marks
from clusterwright.powervs.layout import lay_out
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.powervs_zones import needs_global_routing
from tests.support.specs import merged, powervs_spec, spec

VIP = {"powervs": {"network": {"name": "machines"}}, "api": {"vip": {"address": "172.30.0.9"}}}


def problems(data):
    with pytest.raises(SpecError) as caught:
        parse_spec(data)
    return str(caught.value)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"powervs": {"zone": "wcd06"}}, "must be a PowerVS zone such as wdc06"),
        ({"powervs": {"zone": "mon01"}}, "powervs.vpc.region: is required"),
        ({"powervs": {"resourceGroup": None}}, "powervs.resourceGroup: is required"),
        ({"powervs": {"workspace": {"id": "a", "name": "b"}}}, "give either id or name"),
        ({"powervs": {"workspace": {"id": ""}}}, 'powervs.workspace.id = ""'),
        ({"powervs": {"network": {"name": "a", "dhcp": {}}}}, "powervs.network.dhcp: describes something to create"),
        ({"powervs": {"network": {"dhcp": {"cidr": "192.168.0.0/24"}}}}, "overlaps powervs.network.dhcp.cidr"),
        ({"powervs": {"network": {"dhcp": {"cidr": "10.240.1.0/24"}}}}, "overlaps powervs.vpc.cidr"),
        ({"powervs": {"network": {"dhcp": {"cidr": "161.26.4.0/24"}}}}, "overlaps IBM's own services"),
        ({"powervs": {"network": {"dhcp": {"cidr": "172.20.0.0/28"}}}, "pools": {"a": {"count": 11}}}, "not 12"),
        ({"powervs": {"vpc": {"id": "a"}}}, "powervs.vpc.subnetIds: is required"),
        ({"powervs": {"vpc": {"region": "dal"}}}, "must be a VPC region"),
        ({"machineDefaults": {"image": None}}, "controlPlane.machine.image: is required"),
        ({"controlPlane": {"machine": {"image": {"name": "a"}}}}, "a new workspace holds no image"),
        ({"machineDefaults": {"image": {"object": "node.qcow2"}}}, "must end in .ova"),
        ({"machineDefaults": {"image": {"accessKey": {"secret": "a"}}}}, "needs both accessKey and secretKey"),
        ({"machineDefaults": {"processors": 0.3}}, "in steps of 0.25"),
        ({"machineDefaults": {"processors": "nan"}}, "in steps of 0.25"),
        ({"machineDefaults": {"processorType": "dedicated"}}, "dedicated processors come whole"),
        ({"machineDefaults": {"rootDisk": {}}}, "machineDefaults.rootDisk: unknown key"),
        ({"pools": {"a": {"count": 1, "zones": ["us-west-2a"]}}}, "every machine is in powervs.zone"),
        ({"api": {"allowedCidrs": []}}, "lets nobody reach the public API"),
        ({"powervs": {"workspace": "shared"}}, "write {id: …} or {name: …}"),
        ({"teardown": {"volumes": "delete"}}, "none can be proved to be this one's"),
        ({"api": VIP["api"]}, "needs a network in which you have reserved the address"),
        (merged(VIP, {"api": {"allowedCidrs": ["10.0.0.0/8"]}}), "api.allowedCidrs: would be ignored"),
        (merged(VIP, {"powervs": {"vpc": {}}}), "powervs.vpc: would be ignored"),
        ({"powervs": {"accountId": "2837451"}}, 'powervs.accountId = "2837451": must be the id that'),
        ({"powervs": {"services": {"ports": [80]}}}, "only the cloud controller makes balancers"),
        ({"powervs": {"services": {"ports": [0]}}}, "powervs.services.ports[0] = 0: must be a whole number"),
        ({"powervs": {"services": {"ports": list(range(1, 202))}}}, "which makes 201; use at most 200"),
        ({"powervs": {"services": {}, "vpc": {"id": "a", "subnetIds": ["b"]}}}, "a borrowed VPC is never changed"),
        (merged(VIP, {"powervs": {"services": {}}}), "powervs.services: would be ignored, as with api.vip"),
        ({"aws": spec()["aws"]}, "keep one of aws, powervs and metal"),
        ({"powervs": None}, "names no cloud"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(edit, words):
    assert words in problems(merged(powervs_spec(), edit))


def test_every_mistake_is_reported_at_once():
    edit = {
        "powervs": {"zone": "x", "network": {"dhcp": {"cidr": "192.168.0.0/24"}}},
        "machineDefaults": {"memoryGiB": 1},
    }
    assert problems(merged(powervs_spec(2), edit)).startswith("4 problems")


def test_a_key_pasted_into_the_spec_is_not_echoed():
    pasted = {"powervs": {"controllerApiKey": "hunter2"}, "machineDefaults": {"image": {"secretKey": "hunter2"}}}
    text = problems(merged(powervs_spec(), pasted))
    assert text.count("must be {secret: key}") == 2
    assert "hunter2" not in text


def test_defaults_follow_from_the_zone():
    parsed = parse_spec(powervs_spec(powervs={"zone": "eu-de-2"}, controlPlane={"machine": {"memoryGiB": 8}}))
    machine = lay_out(parsed).groups["control-plane"].machine
    assert (parsed.powervs.vpc_region, parsed.teardown.timeout) == ("eu-de", 90 * 60)
    assert (machine.type, machine.processors, machine.memory_gib, machine.image.region) == (
        "s1022",
        0.25,
        8,
        "us-south",
    )
    pairs = [("dal12", "us-south"), ("dal12", "us-east"), ("mon01", "ca-tor")]
    assert [needs_global_routing(*pair) for pair in pairs] == [False, True, True]


@pytest.mark.parametrize("zone", ["in-mum-1", "in-mum-2"])
def test_mumbai_has_a_vpc_region_of_its_own(run, stack, zone):
    data = powervs_spec(powervs={"zone": zone})
    assert (parse_spec(data).powervs.vpc_region, needs_global_routing(zone, "in-mum")) == ("in-mum", False)
    assert json.loads(run("validate", "--json", stack(data)).stdout)["warnings"] == []


def test_a_controller_that_can_make_no_balancer_is_pointed_out_for_a_new_cluster():
    parsed = parse_spec(merged(powervs_spec(), merged(VIP, {"powervs": {"controllerApiKey": {"secret": "key"}}})))
    (caution,) = lay_out(parsed).cautions()
    assert "can make no load balancer" in caution
    assert lay_out(parsed, {"name": "dev"}).cautions() == []


@pytest.mark.parametrize(
    ("server", "is_doubted"), [("1.1.1.1", True), ("161.26.0.11", False), ("10.1.2.3", False), (None, False)]
)
def test_validate_only_warns_of_a_dns_server_that_needs_nat_because_the_cluster_may_exist(server, is_doubted):
    dhcp = {"snat": False} | ({"dnsServer": server} if server else {})
    cautions = lay_out(parse_spec(powervs_spec(0, powervs={"network": {"dhcp": dhcp}}))).cautions()
    assert ["is on the internet" in caution for caution in cautions] == [True] * is_doubted


names = st.from_regex(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", fullmatch=True)


@given(
    st.sampled_from(marks.KINDS),
    st.text(ID_ALPHABET, min_size=12, max_size=12),
    names,
    names,
    st.integers(0, 2**30 - 1),
)
def test_any_name_yields_a_valid_distinct_mark_that_reads_back(kind, cluster_id, name, other, generation):
    mark = marks.Mark(cluster_id, kind.label(name), generation, marks.fingerprint([name]))
    assert re.fullmatch("[a-z][a-z0-9-]*[a-z0-9]", str(mark))
    assert len(str(mark)) <= kind.longest_name
    assert marks.read_mark(str(mark)) == mark
    assert (kind.label(name) == kind.label(other)) == (name == other)


def test_marks_never_change():
    mark = marks.Mark("0123456789ab", marks.DHCP_SERVER.label("production-east"), 33, marks.fingerprint(["a", 1]))
    assert str(mark) == "cw-0123456789ab-prod-20df5c-0000116ka"
    for look_alike in ("dev", "cw-dev-0123456789ab", f"{mark}-copy", f"old-{mark}", str(mark).upper()):
        assert marks.read_mark(look_alike) is None

import re
from collections import Counter
from ipaddress import IPv4Network
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterwright.layout.addresses import nat_zones, subnet_ranges
from clusterwright.layout.firewall import Role, api_rules, cluster_rules
from clusterwright.layout.names import CLUSTER_ID, cloud_name, controller_name, new_cluster_id
from clusterwright.layout.placement import place
from clusterwright.spec.aws import OwnedNetwork
from clusterwright.spec.groups import machine_name
from tests.support.account import A, B, C

VPCS = st.builds(lambda at, size: IPv4Network((at, size), strict=False), st.integers(0, 2**32 - 1), st.integers(16, 21))
ZONE_LISTS = st.lists(st.sampled_from([f"us-east-1{letter}" for letter in "abcdefg"]), min_size=1, unique=True)
NAMES = st.from_regex(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", fullmatch=True)
AWKWARD_NAMES = NAMES | st.sampled_from(["internal-a", "sg-a", "a--b", "a-b", "a" * 63, "a" * 62 + "b"])
IDS = st.from_regex(CLUSTER_ID, fullmatch=True)
LIMITS = st.sampled_from([32, 64, 255])


@given(VPCS, ZONE_LISTS)
def test_subnets_lie_apart_inside_the_vpc_and_suit_a_balancer(vpc, zones):
    ranges = subnet_ranges(OwnedNetwork(cidr=vpc), zones)
    subnets = [cidr for pair in ranges.values() for cidr in (pair.private, pair.public)]
    assert ranges.keys() == set(zones)
    assert all(cidr.subnet_of(vpc) and cidr.prefixlen <= 27 for cidr in subnets)
    assert not any(one.overlaps(other) for one, other in combinations(subnets, 2))


@given(VPCS, ZONE_LISTS, ZONE_LISTS)
def test_a_zones_ranges_do_not_depend_on_the_other_zones(vpc, before, after):
    network = OwnedNetwork(cidr=vpc)
    old, new = subnet_ranges(network, before), subnet_ranges(network, after)
    assert subnet_ranges(network, after + before) == old | new == new | old


@given(AWKWARD_NAMES, IDS, LIMITS)
def test_any_name_gives_a_cloud_name_that_aws_accepts(name, cluster_id, limit):
    result = cloud_name(cluster_id, f"{name}-cluster", limit)
    assert re.fullmatch("[a-z0-9][a-z0-9-]*[a-z0-9]", result)
    assert len(result) <= limit
    assert not result.startswith(("internal-", "sg-"))
    assert result.endswith(cluster_id)


@given(st.sets(AWKWARD_NAMES, min_size=2, max_size=4), st.sets(IDS, min_size=2, max_size=2), LIMITS)
def test_cloud_names_are_distinct(names, cluster_ids, limit):
    parts = ["cluster", "cluster-worker", "cluster-worker-profile"]
    labels = {f"{name}-{part}" for name in names for part in parts}
    assert len({cloud_name(each, label, limit) for label in labels for each in cluster_ids}) == 2 * len(labels)


@given(st.sets(st.tuples(AWKWARD_NAMES, st.integers(0, 20)), min_size=2))
def test_machine_names_are_distinct(machines):
    assert len({machine_name(*machine) for machine in machines}) == len(machines)


def test_names_and_ranges_that_users_have_stored_never_change():
    assert cloud_name("0123456789ab", "dev-cluster", 32) == "cw-dev-cluster-0123456789ab"
    assert cloud_name("0123456789ab", "production-europe-cluster", 32) == "cw-productio-646b59-0123456789ab"
    assert controller_name("0123456789ab") == "clusterwright-0123456789ab"
    pair = subnet_ranges(OwnedNetwork(), [C])[C]
    assert (str(pair.private), str(pair.public)) == ("10.0.64.0/19", "10.0.232.0/22")


def test_new_ids_are_well_formed_and_differ():
    ids = {new_cluster_id() for _ in range(100)}
    assert len(ids) == 100
    assert all(map(CLUSTER_ID.fullmatch, ids))


@given(st.integers(1, 30), ZONE_LISTS)
def test_new_machines_spread_evenly(count, zones):
    load = Counter(place([f"m-{index}" for index in range(count)], zones, {}).values())
    assert max(load.values()) - min(load[zone] for zone in zones) <= 1


@given(st.integers(0, 20), st.integers(0, 20), ZONE_LISTS, ZONE_LISTS)
def test_a_machine_moves_only_when_its_zone_goes(old_count, new_count, old_zones, new_zones):
    old = place([f"m-{index}" for index in range(old_count)], old_zones, {})
    new = place([f"m-{index}" for index in range(new_count)], new_zones, old)
    assert set(new.values()) <= set(new_zones)
    assert all(new[name] == old[name] for name in old.keys() & new.keys() if old[name] in new_zones)


def test_nat_modes():
    assert nat_zones("none", [A, B]) == {}
    assert nat_zones("perZone", [B, A]) == {A: A, B: B}
    assert nat_zones("single", [B, A]) == {A: A, B: A}
    assert nat_zones("single", [A, B, C], existing=[C]) == {A: C, B: C, C: C}


@pytest.mark.parametrize(
    ("cni", "between_nodes"),
    [
        ("calico", {("tcp", (10250, 10250)), ("tcp", (179, 179)), ("4", None)}),
        ("flannel", {("tcp", (10250, 10250)), ("udp", (8472, 8472))}),
        ("none", {("-1", None)}),
    ],
)
def test_nodes_let_in_only_each_other_and_what_their_cni_needs(cni, between_nodes):
    inbound = [rule for rule in cluster_rules(cni) if not rule.egress]
    assert {(rule.protocol, rule.ports) for rule in inbound if rule.role is Role.NODE} == between_nodes
    assert all(isinstance(rule.peer, Role) for rule in inbound)


def test_who_reaches_the_api():
    def peers(**arguments):
        return [rule.peer for rule in api_rules(6443, vpc="10.0.0.0/16", **arguments)]

    assert peers(internal=False, allowed=None) == ["0.0.0.0/0"]
    assert peers(internal=True, allowed=None) == ["10.0.0.0/16", Role.NODE]
    assert peers(internal=True, allowed=()) == [Role.NODE]

"""A range never moves from one rule of the API's security group to another, because AWS refuses a rule twice."""

from hypothesis import given
from hypothesis import strategies as st

from clusterwright.aws.rule_names import rule_names

NAT, VPC = "192.0.2.7/32", "10.50.0.0/16"
NAMES = st.sampled_from(["from-vpc", "from-nat-a", "from-nat-a-2", "from-nat-b", f"from-{NAT}", f"from-{VPC}"])
RANGES = st.sampled_from([NAT, VPC, "192.0.2.8/32", "10.50.0.0/24"])


@given(st.lists(st.dictionaries(NAMES, RANGES), max_size=5))
def test_no_series_of_edits_asks_for_a_range_that_another_rule_still_holds(edits):
    recorded = {}
    for wanted in edits:
        names = rule_names(wanted, recorded)
        rules = {name: wanted[key] for key, name in names.items()}
        assert sorted(rules.values()) == sorted(set(wanted.values()))
        assert all(rules.get(name) == cidr for name, cidr in recorded.items() if cidr in rules.values())
        assert rule_names(wanted, rules) == names
        recorded = rules


def test_a_rule_keeps_its_name_when_the_reason_for_it_changes():
    assert rule_names({f"from-{VPC}": VPC}, {"from-vpc": VPC}) == {f"from-{VPC}": "from-vpc"}
    assert rule_names({"from-nat-a": NAT}, {f"from-{NAT}": NAT}) == {"from-nat-a": f"from-{NAT}"}


def test_addresses_that_are_not_known_yet_each_get_a_rule():
    names = rule_names({"from-nat-a": "", "from-nat-b": "", f"from-{NAT}": NAT}, {"from-nat-a": NAT})
    assert names == {"from-nat-a": "from-nat-a-2", "from-nat-b": "from-nat-b", f"from-{NAT}": "from-nat-a"}


def test_a_long_list_is_replaced_without_passing_the_limit_of_a_group():
    old, new = ({f"from-10.{block}.{n}.0/24": f"10.{block}.{n}.0/24" for n in range(50)} for block in (1, 2))
    assert sorted(rule_names(new, old).values()) == sorted(old)

"""A removed zone's subnets exist until the end of the run, so no other zone can take their ranges in the same edit."""

from pathlib import Path

import pytest

from clusterwright.aws.existing import existing_cluster
from clusterwright.clouds.plan import make_plan
from clusterwright.engine.state import Recorded
from clusterwright.spec import SpecError, parse_spec
from clusterwright_cli.validate import as_existing
from tests.released.files import captures
from tests.support.account import A, B, C
from tests.support.specs import spec

OF_A = {"private": "10.0.0.0/19", "public": "10.0.224.0/22"}
OF_B = {"private": "10.0.32.0/19", "public": "10.0.228.0/22"}


def plan(subnets, existing=None):
    return make_plan(parse_spec(spec(aws={"zones": [*subnets], "network": {"subnets": subnets}})), Path(), existing)


@pytest.mark.parametrize("private", ["10.0.32.0/19", "10.0.48.0/24"])
def test_a_new_zone_cannot_overlap_one_that_the_same_edit_removes(private):
    both = as_existing(plan({A: OF_A, B: OF_B}))
    swapped = {A: OF_A, C: {"private": private, "public": "10.0.232.0/22"}}
    with pytest.raises(SpecError, match=rf"subnets\.{C}\.private = .*overlaps 10.0.32.0/19, which {B} holds"):
        plan(swapped, both)
    assert C in plan(swapped, as_existing(plan({A: OF_A}, both))).layout.subnets


@pytest.mark.parametrize("capture", captures("aws"), ids=str)
def test_the_ranges_come_from_the_subnets_in_the_state(capture):
    resources = capture.state()["deployment"]["resources"]
    recorded = Recorded.from_reply({resource["urn"]: resource.get("outputs", {}) for resource in resources})
    existing = existing_cluster("cluster", recorded, {resource.get("id") for resource in resources})
    with pytest.raises(SpecError, match=rf"subnets\.{C}\.public = .*remove {B} in an `up` of its own"):
        plan({A: OF_A, C: OF_B}, existing)

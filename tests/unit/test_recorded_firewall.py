"""The first release recorded `api.allowedCidrs` only in its firewall rules."""

import pytest
import yaml

from clusterwright.aws import existing as aws
from clusterwright.changes.existing import Existing
from clusterwright.changes.stored import read_record
from clusterwright.clouds.plan import make_plan
from clusterwright.contract.record import SETTINGS
from clusterwright.engine.state import Recorded
from clusterwright.powervs import builder as powervs
from clusterwright.spec import SpecError, parse_spec
from tests.released.files import STACK_FILE, captures
from tests.support.specs import merged

CLOUDS = {"aws": aws, "powervs": powervs}


@pytest.mark.parametrize(
    ("capture", "cloud"), [(one, cloud) for name, cloud in CLOUDS.items() for one in captures(name)]
)
def test_the_list_of_a_released_cluster_cannot_be_removed(capture, cloud):
    resources = capture.state()["deployment"]["resources"]
    recorded = Recorded.from_reply({resource["urn"]: resource.get("outputs", {}) for resource in resources})
    record = read_record(recorded.get(SETTINGS, "cluster"))
    existing = Existing(api_sources=cloud.recorded_api_sources("cluster", recorded), record=record)
    assert not record.settings.api_restricted
    cluster = yaml.safe_load(capture.project_files()[STACK_FILE])["config"]["clusterwright:cluster"]

    def plan(allowed):
        spec = parse_spec(merged(cluster, {"api": {"allowedCidrs": allowed}}))
        return make_plan(spec, capture.folder / "project", existing)

    with pytest.raises(SpecError, match=r"api\.allowedCidrs: is gone"):
        plan(None)
    assert not plan(["0.0.0.0/0"]).settings.api_restricted

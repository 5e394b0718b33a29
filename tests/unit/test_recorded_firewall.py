"""The first release recorded `api.allowedCidrs` only in its firewall rules."""

import pytest
import yaml

from clusterwright.changes.existing import Existing
from clusterwright.clouds.plan import make_plan
from clusterwright.common.history import with_history
from clusterwright.engine.state import Recorded
from clusterwright.spec import SpecError, parse_spec
from tests.released.files import STACK_FILE, captures
from tests.support.specs import merged


@pytest.mark.parametrize("capture", [*captures("aws"), *captures("powervs")], ids=str)
def test_the_list_of_a_released_cluster_cannot_be_removed(capture):
    resources = capture.state()["deployment"]["resources"]
    recorded = Recorded.from_reply({resource["urn"]: resource.get("outputs", {}) for resource in resources})
    existing = with_history(Existing({}, {}, (), initialised=False), recorded, "cluster")
    cluster = yaml.safe_load(capture.project_files()[STACK_FILE])["config"]["clusterwright:cluster"]

    def plan(allowed):
        spec = parse_spec(merged(cluster, {"api": {"allowedCidrs": allowed}}))
        return make_plan(spec, capture.folder / "project", existing)

    with pytest.raises(SpecError, match=r"api\.allowedCidrs: is gone"):
        plan(None)
    assert plan(["0.0.0.0/0"]).settings == existing.settings

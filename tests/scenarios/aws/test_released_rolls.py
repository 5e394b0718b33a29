"""What preview says about the first roll of a released cluster."""

import json

import pytest
import yaml

from tests.released.files import captures
from tests.released.restoring import restore
from tests.support.specs import merged


@pytest.mark.slow
@pytest.mark.parametrize("capture", captures("aws"), ids=str)
def test_a_roll_closes_connections_to_the_old_control_plane_and_checks_the_boundary(capture, account, project, api):
    restore(capture, account, project, api)
    released = yaml.safe_load(project.stack_file.read_text())["config"]["clusterwright:cluster"]
    rolled = merged(released, {"controlPlane": {"revision": 2}})
    steps = project.configure(rolled).json("pulumi", "preview", "--json")["steps"]
    (step,) = [step for step in steps if step["urn"].endswith(":TargetGroup::cluster")]
    assert (step["op"], step["newState"]["inputs"]["connectionTermination"]) == ("update", True)

    document = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ssm:*", "Resource": "*"}]}
    boundary = account.iam.create_policy(PolicyName="narrow", PolicyDocument=json.dumps(document))["Policy"]["Arn"]
    text = project.configure(merged(rolled, {"aws": {"iam": {"permissionsBoundary": boundary}}})).preview(fails=True)
    assert "so no machine could fetch its boot payload" in text

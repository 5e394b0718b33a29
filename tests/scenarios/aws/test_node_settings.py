"""What the engine shows of a doubtful or impossible flag, and that each machine's payload sets up ECR."""

import pytest

from tests.support.payloads import files_of, payloads
from tests.support.specs import merged, spec


@pytest.mark.slow
def test_a_doubtful_flag_warns_an_impossible_one_changes_nothing_and_kubelets_can_pull_from_ecr(account, project):
    document = spec(1, 1, pools={"general": {"kubeletArgs": {"max-pods": 500}}})
    assert "pools.general.kubeletArgs.max-pods: each node may run 500 pods" in project.configure(document).up()
    given = [files_of(payload) for payload in payloads(account).values()]
    assert ["/opt/clusterwright/ecr/ecr-credential-provider" in files for files in given] == [True, True]

    calls = len(account.calls())
    text = project.configure(merged(document, {"kubernetes": {"apiServerArgs": {"anonymous-auth": "false"}}})).up(
        fails=True
    )
    assert ("kubernetes.apiServerArgs.anonymous-auth" in text, account.writes(calls)) == (True, [])

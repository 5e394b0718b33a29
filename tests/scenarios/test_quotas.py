"""Preview warns of what will not fit, and only of that."""

import pytest

from clusterwright_provider.aws import quotas
from clusterwright_provider.aws.api import AwsApi
from clusterwright_provider.interface.quotas import quota_warnings
from clusterwright_sandbox.session import running
from tests.support.account import A, B, C
from tests.support.ibm_account import IbmAccount
from tests.support.project import Project
from tests.support.specs import powervs_spec, spec


def test_aws_vpcs_and_addresses(account, project):
    for _ in range(3):
        account.ec2.allocate_address(Domain="vpc")
        account.vpc()
    assert "warning" not in project.configure(spec(0, aws={"zones": [A, B], "network": {"nat": "perZone"}})).preview()

    account.vpc()  # the fifth, with the default one
    start = len(account.calls())
    text = project.configure(spec(0, aws={"zones": [A, B, C], "network": {"nat": "perZone"}})).preview()
    assert "needs 3 more Elastic IP addresses in us-west-2, where 3 are in use, and the default quota is 5" in text
    assert "needs 1 more VPCs in us-west-2, where 5 are in use, and your quota is 5" in text
    assert "internet gateways" not in text
    assert account.writes(start) == []


@pytest.mark.parametrize(("limit", "warnings"), [(7, 1), (8, 0)])
def test_a_raised_quota_is_no_alarm(monkeypatch, limit, warnings):
    class Api(AwsApi):
        account = "111122223333"

        def items(self, *_):
            return [{"OwnerId": self.account}] * 7 + [{"OwnerId": "another account"}]

        def call(self, *_, **__):
            return {"Quota": {"Value": float(limit)}}

    monkeypatch.setattr(quotas, "aws_api", Api)
    assert len(list(quota_warnings(quotas.aws_quotas("us-west-2", {"vpc": 1})))) == warnings


def test_ibm_transit_gateways(tmp_path):
    with running(["powervs"]) as sandbox:
        account, project = IbmAccount(sandbox.environment), Project(tmp_path / "fleet", sandbox.environment)
        gateways = [account.gateway(f"theirs-{number}") for number in range(5)]
        text = project.configure(powervs_spec(0)).preview()
        assert "needs 1 more transit gateways in us-east, where 5 are in use, and the default quota is 5" in text
        assert "more VPCs" not in text
        assert "in this account" not in text
        borrowing = powervs_spec(0, powervs={"transitGateway": {"id": gateways[0]}})
        assert "warning" not in project.configure(borrowing).preview()

"""A saved sandbox returns to that moment, as often as the fault matrix asks."""

from pathlib import Path

import psutil
import pytest

from clusterwright_sandbox import BadRequest
from clusterwright_sandbox.session import Sandbox, running
from tests.support.account import Account
from tests.support.project import wait_until


def _emulators():
    return [p for p in psutil.Process().children(recursive=True) if "clusterwright_sandbox.aws" in p.cmdline()]


def test_the_cloud_its_faults_and_the_state_go_back_together():
    others = _emulators()
    with running(["aws"]) as sandbox:
        account = Account(sandbox.environment)
        state = Path(sandbox.environment["PULUMI_BACKEND_URL"].removeprefix("file://"))
        kept = account.vpc()
        (state / "kept").touch()
        with pytest.raises(BadRequest, match="has not been saved"):
            sandbox.rewind()
        sandbox.save()
        for _ in range(2):
            account.ec2.delete_vpc(VpcId=kept)
            account.vpc()
            account.fault("DeleteVpc", "fail-before")
            (state / "kept").rename(state / "later")
            sandbox.rewind()
            assert account.inventory()["vpc"] == [kept]
            assert [call["operation"] for call in account.writes()] == ["CreateVpc"]
            assert [file.name for file in state.iterdir()] == ["kept"]
        ours = set(_emulators()) - set(others)
    assert len(ours) == 2
    wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in ours), 60)


def test_ironic_cannot_be_saved():
    with running(["metal"]) as sandbox, pytest.raises(BadRequest, match="cannot be saved"):
        sandbox.save()


def test_a_folder_that_no_sandbox_made_is_not_rewound(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saved").mkdir()
    (theirs := tmp_path / "state" / "theirs").mkdir(parents=True)
    with pytest.raises(BadRequest, match="has not been saved"):
        Sandbox({}, "").rewind()
    assert theirs.exists()

"""Runs a small sample of the matrix, and checks that a verdict can really report harm."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.faults.matrix import FAULTS, Case, batches_of, cases_of
from tests.faults.scenarios import BASELINE, CLOUDS, Scenarios
from tests.faults.trial import HARMS, run_case
from tests.support.project import REPOSITORY

SURVEYS = {
    "aws": {
        "create": {
            "calls": {"CreateVpc": 1, "CreateSubnet": 3},
            "faults": {"CreateVpc": list(FAULTS), "CreateSubnet": ["fail-after", "kill-engine", "throttle"]},
        }
    }
}


def test_each_call_meets_each_of_its_faults_before_each_sequel():
    cases = cases_of(SURVEYS, seed=1)
    assert len(set(cases)) == len(cases) == (6 + 3 * 3) * 2


def test_the_harshest_faults_come_first_and_reach_each_operation_before_each_call():
    operations, calls, everything = (cases_of(SURVEYS, 1, depth) for depth in ("operations", "calls", "all"))
    assert len({(case.operation, case.fault) for case in operations}) == len(operations) == 4
    assert len({replace(case, sequel="") for case in calls}) == len(calls) == 8
    assert {case.fault for case in calls} == {"fail-after", "kill-engine"}
    assert (everything[:4], everything[:8]) == (operations, calls)


def test_the_seed_alone_decides_the_order():
    assert cases_of(SURVEYS, 1) == cases_of(SURVEYS, 1) != cases_of(SURVEYS, 2)


def test_a_run_goes_on_from_another_with_other_clouds_or_another_seed():
    first = cases_of(SURVEYS, 1, "calls")
    assert [case for case in cases_of(SURVEYS | {"a": SURVEYS["aws"]}, 1, "calls") if case.cloud == "aws"] == first
    assert set(cases_of(SURVEYS, 2, "calls", first.__contains__)) == set(first) != set(cases_of(SURVEYS, 2, "calls"))


def test_batches_hold_each_case_once_and_share_a_cloud_and_phase():
    cases = cases_of({cloud: dict.fromkeys(("create", "destroy"), SURVEYS["aws"]["create"]) for cloud in "ab"}, 1)
    batches = batches_of(cases, jobs=4)
    assert sorted((case for batch in batches for case in batch), key=str) == sorted(cases, key=str)
    assert all(len({(case.cloud, case.phase) for case in batch}) == 1 for batch in batches)
    assert [len(batch) for batch in batches_of(cases_of(SURVEYS, 1, "operations"), jobs=4)] == [1, 1, 1, 1]


@pytest.mark.parametrize("cloud", [c if c == "powervs" else pytest.param(c, marks=pytest.mark.slow) for c in CLOUDS])
def test_a_sample_does_no_harm_and_is_not_run_twice(cloud, tmp_path):
    def run():
        command = [sys.executable, "-m", "tests.faults", "--cloud", cloud, "--only=-create-", "--most", "1"]
        done = subprocess.run(
            [*command, "--folder", tmp_path], cwd=REPOSITORY, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}

    (theirs := tmp_path / cloud / "fleet" / "notes.log").parent.mkdir(parents=True)
    theirs.touch()
    written = run()
    assert theirs in written
    (result,) = tmp_path.glob(f"{cloud}-*.json")
    assert json.loads(result.read_text()) == {"met": True} | {harm: [] for harm in HARMS}
    assert run() == written


@pytest.mark.slow
def test_the_vpc_that_opentofu_loses_counts_as_a_duplicate_and_a_leak(tmp_path):
    case = Case(BASELINE, "create", "CreateVpc", 1, "fail-after", "up")
    with Scenarios(BASELINE, "create") as scenarios:
        with scenarios.next(tmp_path) as scenario:
            verdict = run_case(case, {"vpc": 2}, scenario)  # the foreign VPC and ours
        with scenarios.next(tmp_path) as scenario:
            assert scenario.objects() == scenario.foreign_objects
    assert "vpc" in verdict["duplicates"]
    assert [item.split()[0] for item in verdict["leaks"]].count("vpc") == 1
    assert verdict["failures"] == verdict["trespasses"] == []


@pytest.mark.slow
def test_a_case_finds_the_cluster_whole_after_another_has_destroyed_it(tmp_path):
    first = Case("powervs", "destroy", "DeleteVpc", 1, "kill-engine", "destroy")
    with Scenarios("powervs", "destroy") as scenarios:
        with scenarios.next(tmp_path) as scenario:
            whole = scenario.objects()
            assert run_case(first, {}, scenario) == {"met": True} | {harm: [] for harm in HARMS}
        with scenarios.next(tmp_path) as scenario:
            assert scenario.objects() == whole != scenario.foreign_objects
            assert scenario.account.met("hold") == []
            scenario.project.expect_no_changes()

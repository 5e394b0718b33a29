"""The record of a cluster: its format, and that a later release reads an earlier one's record as it was meant."""

from dataclasses import replace
from pathlib import Path

import pulumi
import pytest
import yaml

from clusterwright.changes.differences import unequal
from clusterwright.changes.digests import boot_digest, machine_digest
from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Record
from clusterwright.changes.stored import FORMAT, read_record, write_record
from clusterwright.clouds.plan import make_plan
from clusterwright.common.history import with_history
from clusterwright.contract.record import SETTINGS
from clusterwright.engine.state import Recorded
from clusterwright.spec import parse_spec
from clusterwright_cli.validate import as_existing
from tests.released.files import STACK_FILE, captures
from tests.support.specs import merged, spec

RELEASED = [capture for cloud in ("aws", "powervs", "metal") for capture in captures(cloud)]
WAITING = spec(1, 1, kubernetes={"waitForReady": True})


def outputs_of(capture, kind):
    return [found["outputs"] for found in capture.state()["deployment"]["resources"] if found["type"].endswith(kind)]


def plan_of(capture, edit=None, existing=None):
    cluster = yaml.safe_load(capture.project_files()[STACK_FILE])["config"]["clusterwright:cluster"]
    return make_plan(parse_spec(merged(cluster, edit or {})), capture.folder / "project", existing)


def released(capture):
    return replace(as_existing(plan_of(capture)), record=read_record(*outputs_of(capture, ":Settings")))


@pytest.mark.parametrize("capture", RELEASED, ids=str)
def test_a_released_record_reads_as_todays_record_of_the_same_spec(capture):
    upgraded = plan_of(capture, existing=released(capture))
    old, new = released(capture).record.settings, upgraded.settings
    pairs = [(old.cluster, new.cluster)]
    pairs += [(old.of_machine(g, m), new.of_machine(g, m)) for m, g in plan_of(capture).layout.membership.items()]
    for before, after in pairs:
        assert list(unequal(before, after, new)) == []
        assert before.keys() - after.keys() == set()
    assert upgraded.record() == Record(new, kept=upgraded.kept, addons=upgraded.addons.record)
    assert (upgraded.addons.edited, upgraded.addons.removed) == ([], {})


@pytest.mark.parametrize("capture", RELEASED, ids=str)
@pytest.mark.parametrize("edit", [{"labels": {"disk": "hdd"}}, {"kubeletArgs": {"max-pods": "7"}}, {"revision": 9}])
def test_an_edit_in_the_first_run_after_an_upgrade_is_noticed_and_can_be_called_off(capture, edit):
    """The labels are long, so format 1 holds only their digest."""
    edited = plan_of(capture, {"pools": {"general": edit}}, released(capture))
    assert list(edited.changes.rolled) == list(edited.layout.groups["general"].zones)
    interrupted = replace(released(capture), record=read_record(write_record(edited.record())))
    assert plan_of(capture, existing=interrupted).changes.rolled == {}


@pytest.mark.parametrize("capture", captures("metal"), ids=str)
def test_a_host_has_the_digest_that_the_release_wrote_on_it(capture):
    hosts = [host for host in outputs_of(capture, ":MetalHost") if host["onDisk"]]
    settings = plan_of(capture, existing=released(capture)).settings
    written = [host["onDisk"]["settings"].partition("/")[0] for host in hosts]
    assert written == [machine_digest(settings, host["onDisk"]["pool"], host["host"]) for host in hosts] != []


@pytest.mark.parametrize("capture", captures("powervs"), ids=str)
def test_a_powervs_machine_has_the_digest_that_the_release_named_it_after(capture):
    settings = plan_of(capture, existing=released(capture)).settings
    written = {machine["settings"] for machine in outputs_of(capture, ":PowerVsMachine")}
    assert written == {boot_digest(settings, group) for group in settings.groups}


def format_1(cloud, fixed=None, made_with=(), **sections):
    sections |= {"fixed": {"cloud": cloud, **(fixed or {})}, "founded": {}, "addOns": {}}
    return read_record({"sections": sections, "madeWith": [{"settings": old, "ids": ["i-1"]} for old in made_with]})


@pytest.mark.parametrize("earlier", [None, "sha256:0123456789abcdef", '{"kmsKeyId": "(computed)", "sizeGiB": 50}'])
def test_a_disk_edit_that_format_1_could_not_see_rolls_nothing_later(earlier):
    version, disk = {"controlPlane (Kubernetes version)": "1.34.3"}, "controlPlane.machine.rootDisk"
    group = version | {disk: '{"kmsKeyId": "(computed)", "sizeGiB": 80}'}
    record = format_1("aws", made_with=[version | ({disk: earlier} if earlier else {})], controlPlane=group)
    assert record.made_with["i-1"] == record.settings.groups["control-plane"]


def test_format_1_does_not_take_a_users_name_for_one_of_its_own_words():
    own = {"machine zone": {"pools.general.replace.zone": "1"}}
    settings = format_1("metal", {"api.vip": "none", "api.host": "none"}, **own).settings
    assert settings.machines == {"zone": {"pools.general.replace.zone": 1}}
    assert (settings.cluster["api.vip"], settings.cluster["api.host"]) == ("", "none")


def with_pool_values(change):
    """Returns a cluster whose record of the pool is not what today's code would write."""
    existing = as_existing(make_plan(parse_spec(WAITING), Path()))
    change(existing.record.settings.groups["general"])
    return existing


def test_the_record_holds_plain_values_and_defaults_but_no_commands():
    edit = {"pools": {"general": {"labels": {"a": "b"}, "preKubeadm": ["login hunter2"]}}}
    stored = write_record(make_plan(parse_spec(merged(WAITING, edit)), Path()).record())
    pool = stored["groups"]["general"]
    assert (pool["pools.general.labels"], pool["pools.general.machine.rootDisk.sizeGiB"]) == ({"a": "b"}, 40)
    assert (stored["format"], "hunter2" in str(stored)) == (2, False)


def test_a_key_that_is_newer_than_the_record_rolls_nothing_until_it_is_set():
    existing = with_pool_values(lambda values: values.pop("pools.general.machine.rootDisk.sizeGiB"))
    assert make_plan(parse_spec(WAITING), Path(), existing).changes.rolled == {}
    larger = merged(WAITING, {"machineDefaults": {"rootDisk": {"sizeGiB": 50}}})
    assert "general-0" in make_plan(parse_spec(larger), Path(), existing).changes.rolled


def test_a_changed_default_does_not_pass_unnoticed():
    existing = with_pool_values(lambda values: values.update({"pools.general.machine.rootDisk.sizeGiB": 20.0}))
    why = "pools.general.machine.rootDisk.sizeGiB changes from 20 to 40"
    assert make_plan(parse_spec(WAITING), Path(), existing).changes.rolled == {"general-0": [why]}


def test_a_record_of_a_newer_format_is_refused():
    recorded = Recorded({(SETTINGS.token, "cluster"): [{"format": FORMAT + 1}]})
    with pytest.raises(pulumi.RunError, match=r"newer release .* Upgrade Clusterwright"):
        with_history(Existing(), recorded, "cluster")

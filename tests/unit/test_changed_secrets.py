"""A new value of a secret reaches the machines that hold it."""

import hashlib
from dataclasses import replace

import pytest

from clusterwright.changes.digests import boot_digest, machine_digest
from clusterwright.changes.secret_digests import keyed_digest
from clusterwright.spec import SpecError
from tests.support.planned import Stack, said
from tests.support.specs import metal_spec, powervs_spec, spec

HOLDS_TOKEN = {"general": {"files": [{"path": "/etc/token", "content": {"secret": "token"}}]}}


def with_token(first=None):
    return Stack(first or spec(1, 2, pools=HOLDS_TOKEN), {"token": "hunter2"})


def test_only_the_machines_that_hold_it_roll_and_nothing_shows_it():
    stack = with_token()
    assert stack.is_settled()
    stack.secrets["token"] = "hunter3"
    plan = stack.up()
    assert said(plan)["Rolls"][0] == "general-0, general-1, because the secret token changes."
    assert "hunter" not in str(said(plan))
    assert stack.is_settled()
    assert not any(text in str(stack.stored) for text in ("hunter", hashlib.sha256(b"hunter3").hexdigest()[:16]))


def test_the_digest_depends_on_the_clusters_key():
    assert keyed_digest({"sa.key": "one"}, "hunter2") != keyed_digest({"sa.key": "another"}, "hunter2")


def test_an_interrupted_roll_resumes_and_can_be_called_off():
    stack = with_token()
    stack.secrets["token"] = "hunter3"
    stack.up(fails_at=1)
    assert list(stack.plan().changes.rolled) == ["general-1"]
    stack.secrets["token"] = "hunter2"
    assert list(stack.plan().changes.rolled) == ["general-0"]


def test_the_first_run_on_an_older_record_only_records_the_digests():
    """general-1 has an entry of its own in the record, because it was made with a number under `replace`."""
    stack = Stack(spec(1, 2, pools={"general": HOLDS_TOKEN["general"] | {"replace": {"general-1": 1}}}))
    stack.up({"pools": {"general": {"replace": None}}})
    stack.secrets["token"] = "hunter2"
    assert stack.up().changes.rolled == {}
    assert stack.is_settled()
    stack.secrets["token"] = "hunter3"
    stack.up(fails_at=0)
    assert list(stack.plan().changes.rolled) == ["general-0", "general-1"]


def test_a_value_that_is_not_known_in_one_run_is_still_compared_in_the_next():
    stack = with_token()
    stack.secrets.clear()
    assert stack.is_settled()
    stack.secrets["token"] = "hunter3"
    assert len(stack.plan().changes.rolled) == 2


def test_a_host_is_rebuilt_although_the_digest_on_it_says_nothing_of_the_secret():
    stack = with_token(metal_spec([1], [2], pools=HOLDS_TOKEN))
    before = stack.plan().settings
    on_host = machine_digest(before, "general", "host-02")
    stack.machines["host-02"] = replace(stack.machines["host-02"], id=f"host-02/{on_host}/0")
    stack.secrets["token"] = "hunter3"
    plan = stack.plan()
    assert (list(plan.changes.rolled), machine_digest(plan.settings, "general", "host-02")) == (["host-02"], on_host)
    assert boot_digest(plan.settings, "general") == boot_digest(before, "general")


def test_without_the_api_a_new_value_is_refused_like_any_other_roll():
    stack = with_token()
    stack.secrets["token"] = "hunter3"
    with pytest.raises(SpecError, match="the secret token: changes, which needs a roll"):
        stack.plan({"kubernetes": {"waitForReady": False}})


@pytest.mark.parametrize("edit", [{}, {"powervs": {"controllerApiKey": {"secret": "other"}}}])
def test_the_controllers_key_is_applied_in_place(edit):
    stack = Stack(powervs_spec(1, 1, powervs={"controllerApiKey": {"secret": "key"}}), {"key": "first"})
    stack.secrets = {"key": "second", "other": "third"}
    plan = stack.up(edit)
    assert (plan.changes.rolled, plan.addons.edited) == ({}, ["kubernetes.cloud-controller"])
    assert said(plan)["Changes in place"][0].startswith("Restarts the cloud controller")
    assert stack.is_settled()

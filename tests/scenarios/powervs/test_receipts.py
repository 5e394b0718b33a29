"""IBM's tag index is late, and some objects may have no CRN. Neither costs an object or raises a false alarm."""

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.objects import Refused, receipt_for
from clusterwright_provider.powervs import tag_index
from clusterwright_sandbox.ibm.switches import Switch
from tests.support.account import objects
from tests.support.ibm_plugin import EVERY_KIND, Plugin
from tests.support.specs import powervs_spec

pytestmark = pytest.mark.usefixtures("brisk")


def first_guard(plugin, recorded=(), slots=None):
    """Runs the first guard of a new `up`, and returns what its preview shows as changed."""
    plugin.restart()
    guard, call, values = plugin.guard(0, recorded, slots)
    changed = guard.diff(call, values, guard.check(call, values, values))
    guard.apply(call, values, values)
    return changed


def destroy_layer(plugin, position):
    plugin.restart()
    guard, call, values = plugin.guard(position)
    guard.delete(call, values | {"timeoutSeconds": 2})


@pytest.fixture
def hidden(quick, monkeypatch):
    """A cluster with an image, whose receipt no search shows."""
    monkeypatch.setattr(tag_index, "SHOWN_SECONDS", 0)
    (plugin := Plugin(quick, quick.workspace())).create("Image")
    quick.fault("AttachTags", "list-late", times=99, seconds=600)
    plugin.leave_receipts()
    return plugin


def test_receipts_are_read_by_search_and_not_one_by_one(quick):
    (plugin := Plugin(quick)).create(*EVERY_KIND)
    plugin.leave_receipts()
    plugin.restart()
    start, cloud = len(quick.calls()), plugin.cloud()
    assert cloud.receipts.read() == {receipt_for(item.key) for item in cloud.marked() if item.takes_receipt}
    assert len(cloud.receipts.read()) == 11
    assert "ListTags" not in {call["operation"] for call in quick.calls()[start:]}


def test_a_layer_is_tagged_once_the_index_has_learnt_of_it(quick):
    (plugin := Plugin(quick)).create("Vpc")
    for kind, seconds in (("Subnet", 2), ("SecurityGroup", 4)):
        quick.fault(f"Create{kind}", "list-late", seconds=seconds)
    plugin.create("Subnet", "SecurityGroup")
    guard, call, values = plugin.guard(2)
    members = {kind: state["key"] for kind, state in plugin.states.items()}
    quick.fault("AttachTags", "deny")
    guard.apply(call, None, guard.check(call, None, values | {"members": members}))
    assert quick.inventory()["tagged"] == sorted(state["crn"] for state in plugin.states.values())
    assert (plugin.warnings, quick.called("ListTags")) == ([], [])


def test_a_key_that_may_not_tag_is_told_so(quick, monkeypatch):
    monkeypatch.setattr(tag_index, "DENIAL_SECONDS", 0.5)
    (plugin := Plugin(quick)).create("Vpc")
    quick.fault("AttachTags", "deny", times=9999)
    with pytest.raises(Failure, match=r"did not tag vpc .*attach tag: 403.* Let the API key's owner attach tags"):
        plugin.leave_receipts()
    assert any("waiting for IBM's tag index" in status for status in plugin.shown)


def test_a_receipt_that_no_search_shows_raises_no_alarm_and_is_no_change(quick, hidden):
    (plugin := Plugin(quick)).create(*EVERY_KIND)
    plugin.leave_receipts()
    start = len(quick.calls())
    assert first_guard(plugin, objects(quick.inventory())) == []
    assert (plugin.warnings, quick.writes(start)) == ([], [])


def test_a_receipt_that_no_search_shows_protects_its_object_from_an_older_state(quick, hidden):
    with pytest.raises(Failure, match="This state is older than the cluster"):
        first_guard(hidden, slots={"image/imag": False})
    first_guard(hidden)
    assert [text[:23] for text in hidden.warnings] == ["An earlier run recorded"]
    with pytest.raises(Failure, match="was recorded by some state"):
        destroy_layer(hidden, 2)
    hidden.restart()
    with pytest.raises(Failure, match="from other settings, and it may be in use"):
        hidden.create("Image", object="other.ova.gz")
    assert quick.called("DeleteImage") == []


def test_nothing_is_deleted_while_ibm_will_not_say_whether_it_has_a_receipt(quick, hidden, monkeypatch):
    monkeypatch.setattr(tag_index, "DENIAL_SECONDS", 0.5)
    quick.fault("ListTags", "deny", times=9999)
    for attempt in (first_guard, lambda plugin: destroy_layer(plugin, 2)):
        with pytest.raises(Failure, match=r"list tags|may have a receipt"):
            attempt(hidden)
    hidden.restart()
    with pytest.raises(Failure, match="IBM refused to list tags"):
        hidden.create("Image", object="other.ova.gz")
    assert quick.called("DeleteImage") == []


@pytest.mark.parametrize("shows_others", [False, True])
def test_a_search_that_omits_an_object_does_not_excuse_a_denial(quick, hidden, monkeypatch, shows_others):
    if shows_others:
        quick.fault("AttachTags", "off")
        monkeypatch.setattr(tag_index, "SHOWN_SECONDS", 30)
        (other := Plugin(quick)).create("Vpc")
        other.leave_receipts()
    search, image = tag_index.TagIndex._search, hidden.states["Image"]["crn"]
    monkeypatch.setattr(tag_index.TagIndex, "_search", lambda index, query: search(index, query) - {image})
    monkeypatch.setattr(tag_index, "INDEX_SECONDS", 0)
    quick.fault("ListTags", "deny", times=9999)
    with pytest.raises(Failure, match=f"will not say whether {image} has a receipt"):
        first_guard(hidden)
    assert quick.called("DeleteImage") == []


@pytest.mark.parametrize("switches", [[Switch.TAG_READS_LAG]])
def test_a_run_goes_on_only_once_others_can_see_its_receipts(quick):
    (plugin := Plugin(quick, quick.workspace())).create("Image")
    quick.fault("AttachTags", "list-late", times=99, seconds=4)
    plugin.leave_receipts()
    plugin.restart()
    assert plugin.cloud().receipts.read() == {receipt_for(plugin.states["Image"]["key"])}


def test_a_stray_that_the_index_never_learns_of_is_removed_in_the_end(quick, monkeypatch):
    (plugin := Plugin(quick)).create("Vpc")
    plugin.leave_receipts()
    quick.fault("CreateSubnet", "list-late", seconds=600)
    stray = plugin.create("Subnet")["key"]
    (cloud := plugin.cloud()).receipts.read()
    (target,) = [item for item in cloud.survey() if item.key == stray]
    with pytest.raises(Refused, match="it may have a receipt") as refusal:
        cloud.remove(target)
    assert refusal.value.may_pass
    monkeypatch.setattr(tag_index, "INDEX_SECONDS", 0)
    cloud.remove(target)
    quick.gone(stray)


@pytest.mark.parametrize("switches", [[Switch.NO_CRNS]])
def test_an_image_and_a_network_with_no_crn_stop_nothing_and_are_kept_while_in_use(quick, monkeypatch):
    plugin = Plugin(quick, quick.workspace())
    image = plugin.create("DhcpServer", "Image")["key"]
    plugin.leave_receipts()
    monkeypatch.setitem(plugin.call("Machine")[1].work, "imageId", image)
    plugin.create("Machine")
    plugin.leave_receipts()
    whole = objects(quick.inventory())
    assert (first_guard(plugin, whole), plugin.warnings) == ([], [])

    stray = plugin.create("Image", label="unused")["key"]
    first_guard(plugin)  # as another copy of the state, which has none of them
    assert stray not in whole == objects(quick.inventory())


def test_an_image_that_ibm_never_tags_stops_nothing(quick, monkeypatch):
    monkeypatch.setattr(tag_index, "DENIAL_SECONDS", 0)
    monkeypatch.setattr(tag_index, "INDEX_SECONDS", 0)
    (plugin := Plugin(quick, quick.workspace())).create("Image")
    quick.fault("AttachTags", "deny", times=9999)
    plugin.leave_receipts()
    assert [text[:21] for text in plugin.warnings] == ["IBM did not tag image"]


@pytest.mark.slow
def test_pulumi_waits_for_the_index_and_the_next_up_is_empty(account, project):
    account.fault("CreateSubnet", "list-late", seconds=15)
    account.fault("AttachTags", "list-late", seconds=600)
    text = project.configure(powervs_spec()).up()
    assert "waiting for IBM's tag index" in text
    assert "warning" not in text
    project.expect_no_changes()
    assert "warning" not in project.destroy()
    assert account.inventory() == {}

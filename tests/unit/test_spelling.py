"""A stack file means what was typed, or is refused with the cause. The expected values were read from the engine."""

import pytest
import yaml

from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.spelling import parse_as_written
from clusterwright.spec.yaml_scalars import engines_value
from clusterwright.spec.yaml_text import load_as_written, load_yaml
from tests.support.saved import KEY, REWRITTEN, UNCHANGED
from tests.support.specs import powervs_spec, spec

NBSP, ZERO_WIDTH = "\N{NO-BREAK SPACE}", "\N{ZERO WIDTH SPACE}"
TAGGED = spec(aws={"tags": {"Note": "HERE"}})


def text_of(cluster):
    return yaml.safe_dump({"config": {KEY: cluster}}, sort_keys=False)


def parsed(text):
    return parse_as_written(load_yaml(text.encode(), "file")["config"][KEY], load_as_written(text.encode(), "file"))


def refusal(text):
    with pytest.raises(SpecError) as caught:
        parsed(text)
    return "\n".join(map(str, caught.value.problems))


@pytest.mark.parametrize(("spelling", "value"), [*REWRITTEN.items(), *((text, text) for text in UNCHANGED)])
def test_a_scalar_gets_the_value_that_the_engine_gives_it(spelling, value):
    assert (engines_value(spelling), type(engines_value(spelling))) == (value, type(value))


@pytest.mark.parametrize("spelling", REWRITTEN)
@pytest.mark.parametrize(
    "cluster",
    [
        TAGGED,
        spec(aws={"tags": {"HERE": "a"}}),
        spec(workers=1, pools={"general": {"labels": {"note": "HERE"}}}),
        spec(controlPlane={"files": [{"path": "/etc/a", "content": "HERE"}]}),
    ],
    ids=["tag", "key", "label", "file"],
)
def test_text_that_the_engine_rewrites_needs_quotes(cluster, spelling):
    assert "in quotes" in refusal(text_of(cluster).replace("HERE", spelling))


@pytest.mark.parametrize("spelling", sorted(REWRITTEN.keys() - {"True"}))
def test_a_flag_that_the_engine_rewrites_needs_quotes(spelling):
    assert "in quotes" in refusal(text_of(spec(kubernetes={"schedulerArgs": {"v": "HERE"}})).replace("HERE", spelling))


def test_a_flag_that_is_a_switch_may_be_spelt_freely():
    flags = {"profiling": False, "enable-debugging-handlers": True}
    text = text_of(spec(kubernetes={"schedulerArgs": flags}, controlPlane={"kubeletArgs": flags}))
    assert parsed(text.replace(": false", ": False").replace(": true", ": TRUE")) == parsed(text)


@pytest.mark.parametrize("spelling", [*UNCHANGED, "true", "12", *(f"'{text}'" for text in REWRITTEN)])
def test_other_text_arrives_as_typed(spelling):
    assert parsed(text_of(TAGGED).replace("HERE", spelling)).aws.tags == {"Note": spelling.strip("'")}


def test_a_switch_and_a_decimal_may_be_spelt_freely():
    text = text_of(powervs_spec(protect=True, machineDefaults={"processors": 0.5}))
    assert parsed(text.replace(": true", ": TRUE").replace("0.5", "0.50")) == parsed(text)


def test_a_date_that_pulumi_has_already_rewritten_in_the_file_is_refused():
    text = text_of(TAGGED).replace("HERE", "2027-01-31 00:00:00 +0000 UTC")
    assert 'write the date in quotes, as in "2027-01-31"' in refusal(text)


def test_the_aws_providers_tags_are_checked_and_other_programs_keys_are_not():
    assert parsed(f"{text_of(spec())}  fleet:since: 2027-01-31\n  fleet:mode: 0644\n").name == "dev"
    text = f"{text_of(spec())}  aws:defaultTags: {{tags: {{Until: 2027-01-31, Backup: True}}}}\n"
    assert [line.partition(": on line")[0] for line in refusal(text).splitlines()] == [
        "aws:defaultTags.tags.Until",
        "aws:defaultTags.tags.Backup",
    ]


def test_a_password_that_was_pasted_in_is_not_shown():
    assert "0123" not in refusal(text_of(powervs_spec(powervs={"controllerApiKey": "HERE"})).replace("HERE", "0123"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("count: 1", "count: 010", "YAML reads 010 as a number and drops its zero"),
        ("HERE", "+4915", "YAML reads +4915 as the number 4915"),
        ("HERE", ".inf", "a number that Pulumi cannot store"),
        ("HERE", "!urgent", "for a tag, and drops it"),
        ("HERE", "[a?b]", "cannot read a ? between brackets"),
        ("HERE", '"a\\/b"', "cannot read \\/"),
        ("Note:", "null:", "reads this key as null"),
        ("    controlPlane:", "---\ncontrolPlane:", "begins a second document, which Pulumi would ignore"),
        ("Note:", f"Note{NBSP}:", "line 12: a key holds a no-break space (U+00A0)"),
        ("    controlPlane:", f"{NBSP * 4}controlPlane:", "a key holds a no-break space (U+00A0)"),
        (KEY, f"{KEY}{ZERO_WIDTH}", "line 2: a key holds a zero width space (U+200B)"),
        ("name: dev", f"name:{NBSP}dev", "line 3 has a no-break space (U+00A0)"),
        ("name: dev", f"name: dev{ZERO_WIDTH}", "name: holds a zero width space (U+200B)"),
        ("count: 1", f"count: 1{NBSP}", "count: holds a no-break space (U+00A0)"),
        ("name: dev", "name: dev\n\t", "line 4 has a tab (U+0009)"),
        ("name: dev", "name: d\x1bev", "line 3: holds a control character (U+001B)"),
        ("name: dev", "name: d\N{LINE SEPARATOR}ev", "a line separator (U+2028)"),
    ],
)
def test_the_cause_is_named(old, new, words):
    assert words in refusal(text_of(TAGGED).replace(old, new))


@pytest.mark.parametrize(
    "group",
    [
        {"kubeletArgs": {"max-pods": f"60{NBSP}"}},
        {"files": [{"path": f"/etc/motd{NBSP}", "content": ""}]},
        {"preKubeadm": [f"apt-get{NBSP}update"]},
        {"machine": {"sshKeys": [f"ssh-ed25519{NBSP}AAAA"]}},
    ],
)
def test_an_invisible_character_that_would_only_fail_on_the_machine_is_named(group):
    assert "a no-break space (U+00A0)" in refusal(text_of(spec(controlPlane=group)))


def test_a_spec_that_a_program_builds_has_the_character_named_too():
    with pytest.raises(SpecError) as caught:
        parse_spec(spec(**{f"protect{ZERO_WIDTH}": True}))
    assert "protect<U+200B>: unknown key; did you mean protect? It holds a zero width space" in str(caught.value)


def test_prose_may_hold_any_character():
    group = {"files": [{"path": "/etc/motd", "content": f"5{NBSP}km"}], "preKubeadm": [f"echo\t'5{NBSP}km'"]}
    assert parsed(text_of(spec(controlPlane=group))).control_plane.files[0].content == f"5{NBSP}km"

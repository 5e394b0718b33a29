"""A stack file is read as the engine reads it, however it was saved."""

import json

import pytest
import yaml

from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.stack_file import read_stack_file
from tests.support.project import REPOSITORY
from tests.support.saved import WAYS, with_tabs
from tests.support.specs import EXAMPLES, spec

PLAIN = yaml.safe_dump({"config": {"clusterwright:cluster": spec()}})


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "Pulumi.dev.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_stack_file(path)

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        f"---\n# ours\nencryptionsalt: v1:abc\n{PLAIN}...\n",
        f"{PLAIN}---\n",
        f"a: &same 1\nb: &same 2\n{PLAIN}",
        json.dumps({"config": {"clusterwright:cluster": spec()}}),
        yaml.safe_dump({"config": {"clusterwright:cluster": json.dumps(spec())}}),
    ],
    ids=[
        "crlf",
        "bom",
        "utf-16",
        "markers",
        "an empty second document",
        "an anchor used twice",
        "json",
        "json in a string",
    ],
)
def test_the_same_spec_is_read_from_any_form(read, content):
    assert read(content).cluster == spec()


@pytest.mark.parametrize("way", [*WAYS, with_tabs])
@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_means_the_same_however_it_is_saved(read, name, way):
    clean = (REPOSITORY / "stacks" / f"Pulumi.{name}.yaml").read_text()
    assert parse_spec(read(way(clean)).cluster) == parse_spec(read(clean).cluster)


def test_scalars_are_typed_as_the_engine_types_them(read):
    cluster = read(
        "config:\n  clusterwright:cluster: {a: no, b: 1:30, c: 2026-01-02, d: 1e3, e: 1.30, f: True}"
    ).cluster
    assert cluster == {"a": "no", "b": "1:30", "c": "2026-01-02 00:00:00 +0000 UTC", "d": 1000, "e": 1.3, "f": True}


def test_a_top_key_may_hold_an_anchor_under_a_blocks_name(read):
    content = "api: &api {port: 443}\nconfig:\n  clusterwright:cluster: {api: *api}"
    assert read(content).cluster == {"api": {"port": 443}}


def test_encrypted_keys_are_told_from_plain_ones(read):
    stack = read(f"{PLAIN}  fleet:token: {{secure: v1:abc}}\n  fleet:note: hello\n")
    assert (stack.secret_keys, stack.plain_keys) == ({"fleet:token"}, {"fleet:note", "clusterwright:cluster"})


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is it a stack file?"),
        ("config:\n\tname: x", "line 2"),
        (f"{PLAIN}    name: again\n", "name is already set on line"),
        (f"{PLAIN}protect: true\n", "protect: would be ignored; indent it"),
        (f"[{'a,' * 1_000_001}]", "line 1: has more than 1000000 keys and values"),
        ("[" * 2_000_000, "line 1: is nested more than 64 levels deep"),
        ("config:\n  clusterwright:cluster: dev", "not text"),
        (b"config: \xff\xfe\x00", "save it as UTF-8"),
        (BOMB, "line 7: with its aliases, this expands to more than"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]", "this expands to more than"),
        ("config:\n  a:\N{NO-BREAK SPACE}1\n  b: 2", "line 2 has a no-break space"),
        ("a: &a [*a]", "line 1: *a is inside its own anchor"),
        ("[" * 5000, "line 1: is nested more than 64 levels deep"),
        ("a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 99)), "nested more than 64"),
        ("a: !!bool perhaps", "holds a value that cannot be read"),
        ("#" * (4 * 1024 * 1024 + 1), "is larger than 4 MiB"),
        ("""config: {clusterwright:cluster: '{"name": "a", "name": "b"}'}""", "sets name twice"),
        ("""config: {clusterwright:cluster: '{"name": "a",}'}""", "on its line 1, column 14"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, words):
    with pytest.raises(SpecError) as caught:
        read(content)
    assert words in str(caught.value)

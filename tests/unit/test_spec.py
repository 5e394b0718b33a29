import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clusterwright.aws.layout import lay_out
from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec
from tests.support.account import A, B
from tests.support.specs import EXAMPLES, example, merged, spec

BORROWED = {"vpcId": "vpc-0a", "privateSubnetIds": ["subnet-0a"], "publicSubnetIds": ["subnet-0b"]}


def problems(data):
    with pytest.raises(SpecError) as caught:
        lay_out(parse_spec(data))
    return {problem.field: str(problem) for problem in caught.value.problems}


def setting(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return merged(spec(workers=1), value)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_are_valid(name):
    assert parse_spec(example(name)).name == example(name)["name"]


def test_every_mistake_is_reported_at_once():
    found = problems(
        spec(
            control_planes=2,
            kubernetes={"version": 1.3, "podCidr": "10.0.128.0/17", "serviceCidr": "10.96.0.1/12"},
            aws={"zones": [A, "eu-west-1a"], "tgas": {}},
        )
    )
    assert found.keys() == {
        "kubernetes.version",
        "kubernetes.serviceCidr",
        "kubernetes.podCidr",
        "controlPlane.count",
        "aws.zones[1]",
        "aws.tgas",
    }


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("name", "Dev_1", '= "Dev_1": must be 1 to 63 lower-case'),
        ("name", None, "is required"),
        ("protect", "no", "must be true or false"),
        ("kubernetes.version", 1.3, "YAML read this as a number"),
        ("kubernetes.version", "1.34", "all three parts"),
        ("kubernetes.version", "1.20.0", "too old"),
        ("kubernetes.podCidr", "10.96.0.0/16", "overlaps kubernetes.serviceCidr (10.96.0.0/12)"),
        ("kubernetes.podCidr", "192.168.0.0/24", "the cluster has 2"),
        ("kubernetes.serviceCidr", "10.0.8.0/24", "overlaps aws.network.cidr (10.0.0.0/16)"),
        ("kubernetes.cni", "cilium", "calico, flannel, none, {name, version} or {url, sha256}"),
        ("kubernetes.manifests", ["https://example.com/a.yaml"], "needs its checksum"),
        ("kubernetes.apiServerArgs", {"--v": "2"}, "without its leading dashes"),
        ("kubernetes.podcidr", "10.1.0.0/16", "did you mean podCidr?"),
        ("api.allowedCidrs", ["203.0.113.7/24"], "write 203.0.113.0/24"),
        ("api.allowedCidrs", "203.0.113.0/24", "must be a list"),
        ("api.port", 70000, "from 1 to 65535"),
        ("aws.accountId", 1122223333, "12 digits, in quotes"),
        ("aws.zones", [], "at least one zone"),
        ("aws.zones", [A, A], f"lists {A} twice"),
        ("aws.zones", ["us-east-1a"], "outside the region us-west-2"),
        ("aws.network.cidr", "10.0.0.1/16", "host bits set; write 10.0.0.0/16"),
        ("aws.network.cidr", "10.0.0.0/8", "between /16 and /21"),
        ("aws.network.nat", "many", "'perZone', 'single' or 'none'"),
        ("aws.network.subnets", {A: {"private": "10.0.0.0/24", "public": "10.0.0.0/25"}}, "overlaps"),
        ("aws.network.subnets", {A: {"private": "10.1.0.0/24", "public": "10.0.0.0/24"}}, "outside aws.network.cidr"),
        ("aws.network.subnets", {B: {"private": "10.0.1.0/24", "public": "10.0.0.0/24"}}, f"has no subnets for {A}"),
        ("aws.network", BORROWED | {"nat": "none"}, "this one is borrowed"),
        ("aws.network", BORROWED | {"publicSubnetIds": []}, "a public API needs public subnets"),
        ("aws.tags", {"clusterwright/cluster-id": "x"}, "choose another key"),
        ("controlPlane.count", 4, "use 3 or 5"),
        ("controlPlane.count", True, "whole number"),
        ("controlPlane.machine.type", None, "is required"),
        ("controlPlane.machine.image", {"id": "ami-0a", "name": "x"}, "either id or name"),
        ("pools.general.zones", [B], "has no subnet"),
        ("pools.general.version", "1.35.0", "at most three minors older"),
        ("pools.general.taints", ["batch"], "key=value:Effect"),
        ("pools.general.labels", {"node-role.kubernetes.io/worker": ""}, "may not give itself"),
        ("pools.general.kubeletArgs", {"node-ip": "10.0.0.1"}, "Clusterwright sets this flag"),
        ("pools.general.files", [{"path": "/etc/a", "content": "", "mode": 644}], "octal mode in quotes"),
        ("pools.general.files", [{"path": "/etc/../a", "content": ""}], "absolute path"),
        ("pools.control-plane", {"count": 1, "machine": {"type": "t3.large"}}, "this name is taken"),
        ("teardown.timeout", 30, "with its unit"),
        ("pools.general.rollout.surge", -1, "whole number"),
        ("controlPlane.rollout.surge", 2, "one new member at a time"),
        ("pools.general.replace.general-9", 1, "name one such as general-"),
        ("controlPlane.version", "1.34.3", "runs kubernetes.version"),
        ("kubernetes.mirrors.packages", "https://m.example.com/core:/stable:/v1.34/deb", "write https://m.example.com"),
        ("kubernetes.mirrors.packages", "https://mirror.example.com/$(reboot)", "http or https URL"),
        ("metal", {}, "in one cloud"),
        ("api.vip", {"address": "10.0.0.9"}, "own balancer"),
    ],
)
def test_a_mistake_names_its_field_and_remedy(path, value, words):
    found = problems(setting(path, value))
    assert [text for field, text in found.items() if field.startswith(path) and words in text], found


def test_workers_need_a_control_plane():
    assert "add controlPlane, or remove pools" in problems(spec(control_planes=0, workers=1))["pools"]


def test_machines_must_fit_their_subnet():
    subnets = {A: {"private": "10.0.0.0/27", "public": "10.0.1.0/27"}}
    assert (
        "room for 19 machines, not 21"
        in problems(spec(workers=20, aws={"network": {"subnets": subnets}}))["aws.network"]
    )


def test_a_secret_pasted_in_the_wrong_place_is_not_echoed():
    found = problems(spec(machineDefaults={"sshKeys": ["-----BEGIN hunter2"], "password": "hunter2"}))
    assert len(found) == 2
    assert "hunter2" not in str(found)


def test_machine_defaults_merge_maps_by_key_and_replace_the_rest():
    defaults = {"type": "m6i.large", "rootDisk": {"sizeGiB": 80, "kmsKeyId": "alias/a"}, "securityGroupIds": ["sg-0a"]}
    own = {"type": None, "rootDisk": {"sizeGiB": 100}, "securityGroupIds": ["sg-0b"]}
    layout = lay_out(parse_spec(spec(machineDefaults=defaults, controlPlane={"machine": own})))
    machine = layout.groups["control-plane"].machine
    assert (machine.type, machine.security_group_ids) == ("m6i.large", ("sg-0b",))
    assert (machine.root_disk.size_gib, machine.root_disk.kms_key_id) == (100, "alias/a")


def places(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield from places(child, (*path, key))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
JUNK = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(SCALARS, inner), max_leaves=4)


@given(st.sampled_from(EXAMPLES), st.data())
def test_junk_anywhere_is_accepted_or_explained(name, data):
    document = holder = {"spec": example(name)}
    *parents, last = data.draw(st.sampled_from(list(places(document))[1:]))
    for key in parents:
        holder = holder[key]
    holder[last] = data.draw(JUNK)
    try:
        outcome = make_plan(parse_spec(document["spec"]), Path()).settings
    except SpecError as error:
        outcome = [str(problem) for problem in error.problems if problem.field and problem.message]
    assert outcome


def test_a_login_in_a_mirrors_url_is_not_shown():
    with pytest.raises(SpecError) as caught:
        parse_spec(setting("kubernetes.mirrors", {"images": {"*": "https://me:hunter2@cache.example.com"}}))
    assert "hunter2" not in str(caught.value)


def test_the_size_of_a_payload_does_not_tell_whether_a_guess_matches_a_secret():
    """Compression shortens a repeat. Whoever may start a preview could otherwise guess a secret piece by piece."""
    padding = random.Random(0).randbytes(50_000).hex()
    secret, other = "correct horse battery staple", "elpats yrettab esroh tcerroc"
    files = [{"path": "/a", "content": padding + secret}, {"path": "/b", "content": {"secret": "token"}}]

    def refusal(value):
        with pytest.raises(SpecError, match="pack into") as caught:
            make_plan(parse_spec(spec(controlPlane={"files": files})), Path(), secrets={"token": value})
        return str(caught.value)

    assert refusal(secret) == refusal(other)


def test_a_secret_counts_towards_a_payload_by_its_packed_size():
    cluster = parse_spec(spec(backup=False, controlPlane={"files": [{"path": "/b", "content": {"secret": "token"}}]}))
    for fitting in ("line\n" * 100_000, random.Random(0).randbytes(25_000).hex()):
        assert make_plan(cluster, Path(), secrets={"token": fitting}).layout.machines
    with pytest.raises(SpecError, match="pack into"):
        make_plan(cluster, Path(), secrets={"token": random.Random(0).randbytes(35_000).hex()})


@pytest.mark.parametrize(
    ("name", "words"),
    [(".git/config", "is in .git"), ("link", "is in .git"), ("loop", "cannot be read"), ("out", "outside the project")],
)
def test_a_manifest_is_a_file_of_the_project(tmp_path, name, words):
    (project := tmp_path / "fleet").joinpath(".git").mkdir(parents=True)
    (project / ".git" / "config").write_text("token")
    for link, target in {"link": ".git/config", "loop": "loop", "out": ".."}.items():
        (project / link).symlink_to(target)
    with pytest.raises(SpecError, match=words):
        make_plan(parse_spec(spec(kubernetes={"manifests": [name]})), project)


def test_a_key_that_is_one_level_too_high_is_told_where_it_belongs():
    with pytest.raises(SpecError, match="network: unknown key here; move it under aws"):
        parse_spec(spec(network={"nat": "single"}))

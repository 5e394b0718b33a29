"""An oversized spec is refused with its limit, before its entries are compared, and the manual states that limit."""

import json
import re
from ipaddress import IPv4Address
from random import Random

import pytest

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.sizes import MOST_ENTRIES, OTHER_LIMITS
from clusterwright.spec.values import Distinct
from tests.support.addons import config_map
from tests.support.project import REPOSITORY
from tests.support.specs import host_edit, metal_spec, powervs_spec, spec

MANY = range(12_000)
CIDRS = [f"{IPv4Address(0x0B000000 + number)}/32" for number in MANY]
NAMES = [f"a{number}" for number in MANY]
NOISE = Random(0).randbytes(150_000).hex()  # It does not compress to less than half.


def stated_limits():
    return set(re.findall(r"\d+", (REPOSITORY / "docs" / "sizes.md").read_text().replace(",", "")))


@pytest.mark.parametrize(
    "cluster",
    [
        spec(api={"allowedCidrs": CIDRS}),
        powervs_spec(api={"allowedCidrs": CIDRS}),
        spec(api={"extraNames": NAMES}),
        spec(aws={"zones": ["us-west-2a"] * 27}),
        spec(aws={"tags": dict.fromkeys(NAMES, "")}),
        spec(kubernetes={"manifests": NAMES}),
        spec(pools=dict.fromkeys(NAMES, "never read")),
        spec(controlPlane={"files": [{"path": f"/{name}", "content": ""} for name in NAMES]}),
        spec(controlPlane={"replace": dict.fromkeys(NAMES, 1)}),
        spec(controlPlane={"machine": dict.fromkeys(NAMES, "an unknown key")}),
        spec(workers=1, pools={"general": {"taints": [f"{name}:NoSchedule" for name in NAMES]}}),
        metal_spec(metal={"hosts": dict.fromkeys(NAMES, "never read")}),
        spec(kubernetes={"manifests": ["300.yaml"]}),
        powervs_spec(kubernetes={"manifests": ["300.yaml"]}),
        powervs_spec(workers=1, pools={"general": {"preKubeadm": [NOISE]}}),
        spec(controlPlane={"machine": {"sshKeys": [f"ssh-rsa {NOISE}"]}}),
        metal_spec(kubernetes={"manifests": ["huge.yaml"]}),
        spec(addons={name: {} for name in NAMES}),
        metal_spec(metal=host_edit(1, networkData="300.yaml")),
    ],
)
def test_the_refusal_states_a_limit_that_the_manual_states_too(cluster, tmp_path):
    (tmp_path / "300.yaml").write_text(json.dumps(config_map("noise", text=NOISE)))
    with (tmp_path / "huge.yaml").open("w") as file:
        file.truncate(2**25)
    with pytest.raises(SpecError) as caught:
        make_plan(parse_spec(cluster), tmp_path)
    (problem,) = caught.value.problems
    assert re.search(r"(?:limit is|at most|room for) (\d+)", problem.message)[1] in stated_limits()


def test_the_manual_has_every_limit_on_entries():
    assert set(map(str, [MOST_ENTRIES, *OTHER_LIMITS.values()])) <= stated_limits()


def test_a_repeat_is_found_without_comparing_every_pair():
    comparisons = []

    class Counted(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            comparisons.append(self)
            return int(self) == int(other)

    with pytest.raises(ValueError, match="lists 7 twice"):
        Distinct.func((*map(Counted, range(500)), Counted(7)))
    assert len(comparisons) < 500


def test_thousands_of_mistakes_are_counted_and_not_all_printed():
    with pytest.raises(SpecError) as caught:
        parse_spec(spec(api={"allowedCidrs": NAMES[:1000]}))
    assert str(caught.value).splitlines()[201:] == ["  … and 800 more"]

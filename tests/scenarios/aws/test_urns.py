import pytest

from tests.support.account import A, B, C
from tests.support.project import pinned_urns
from tests.support.specs import EXAMPLES, example


@pytest.mark.parametrize("name", [name for name in EXAMPLES if "aws" in example(name)])
def test_the_urns_of_each_example_are_pinned(account, project, name):
    spec = example(name)
    if "vpcId" in spec["aws"].get("network", ()):
        spec["aws"]["network"] = account.shared_network([A, B, C]) | {"publicSubnetIds": []}
    assert project.configure(spec).previewed_urns() == pinned_urns(name)

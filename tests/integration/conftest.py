from contextlib import closing
from dataclasses import dataclass

import pytest

from clusterwright_sandbox.session import Sandbox, running
from tests.support.ibm_account import IbmAccount

pytest.register_assert_rewrite("tests.integration.rig")

from tests.integration.rig.api_server import ApiServer  # noqa: E402
from tests.integration.rig.environment import logged_in_to, with_less_overhead  # noqa: E402
from tests.integration.rig.loopback import balancers_lead_here  # noqa: E402
from tests.integration.rig.stack import Stack  # noqa: E402

TIME_SCALE = 0.000001  # these tests are about order, so the cloud takes no time


@dataclass(frozen=True)
class Built:
    sandbox: Sandbox
    account: IbmAccount
    api: ApiServer
    state: list
    foreign: dict  # the inventory before the cluster was made


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """One cluster, made once by a real `up` in an account that already holds foreign look-alikes."""
    with (
        running(["powervs"], time_scale=TIME_SCALE) as sandbox,
        logged_in_to(sandbox),
        with_less_overhead(),
        balancers_lead_here(),
        closing(ApiServer(tmp_path_factory.mktemp("api"))) as api,
    ):
        account = IbmAccount(sandbox.environment)
        account.look_alikes()
        foreign = account.inventory()
        stack = Stack(account, api, tmp_path_factory.mktemp("first-up"))
        with closing(stack.machines):
            stack.up()
        sandbox.save()
        yield Built(sandbox, account, api, stack.state, foreign)


@pytest.fixture
def stack(built, tmp_path):
    """That cluster as it was when new: the cloud and the state are restored, and the machines boot again."""
    built.sandbox.rewind()
    stack = Stack(built.account, built.api, tmp_path, built.state)
    with closing(stack.machines):
        stack.machines.finish_booting()
        stack.forget_events()
        yield stack

"""IBM denies a listing during a destroy."""

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.resources import guard
from clusterwright_sandbox.session import running
from tests.support.ibm_account import IbmAccount
from tests.support.ibm_plugin import EVERY_KIND, TIME_SCALE, Plugin, logged_in
from tests.support.ibm_proxy import Proxy

BEFORE_EDGE, BEFORE_MACHINES = 2, 3
DENIAL = ("application/json", '{"errors": [{"code": "forbidden", "message": "Not allowed"}], "trace": "t"}')


def test_the_edge_may_go_once_no_machine_is_left_and_the_guards_remove_nothing(monkeypatch):
    monkeypatch.setattr(guard, "SETTLE_SECONDS", 0)
    with running(["powervs"], time_scale=TIME_SCALE) as sandbox:
        proxy = Proxy(account := IbmAccount(sandbox.environment))
        with logged_in(account.environment | proxy.endpoints):
            (plugin := Plugin(account)).create(*EVERY_KIND)

            def delete_guard(position):
                state = {"scope": plugin.scope, "position": position, "members": {}, "volumes": "keep"}
                guard.Guard(Run()).delete(Call("urn", plugin.progress), state | {"timeoutSeconds": 600})

            with proxy.answering(r"GET .*/security_groups", 403, DENIAL):
                with pytest.raises(Failure, match=r"list.security.groups"):
                    delete_guard(BEFORE_MACHINES)
                account.fault("DeleteMachine", "list-late", seconds=600)
                plugin.delete("Machine")
                start = len(account.calls())
                delete_guard(BEFORE_MACHINES)
                assert account.writes(start) == []

                plugin.delete("Balancer", "Connection", "TransitGateway", "Image", "DhcpServer")
                start = len(account.calls())
                with pytest.raises(Failure, match=r"(?s)removed what it safely could.*list.security.groups"):
                    delete_guard(BEFORE_EDGE)
                assert account.writes(start) == []
        proxy.close()

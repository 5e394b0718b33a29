"""A balancer's members. IBM takes one change at a time, and each lasts a minute or more."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import Call, Resource, Values
from clusterwright_provider.powervs.api import IbmError, Item, ibm_api, unless_gone
from clusterwright_provider.powervs.kinds.base import Phase
from clusterwright_provider.powervs.kinds.vpc import Balancer
from clusterwright_provider.powervs.lifecycle import check_recorded_account

SECONDS = 30 * 60
_MOST_FAILURES = 5


class BalancerMembers(Resource):
    """Its delete does nothing: members go with their balancer, which would only be held up."""

    def identify(self, call: Call, outputs: Values) -> str:
        return f"{outputs['region']}/{outputs['balancerId']}/{outputs['poolId']}"

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        api = ibm_api()
        members = [member_at(address) for address in news["addresses"]]
        replace_all = partial(api.vpc(news["region"]).replace_load_balancer_pool_members, members)
        wait = Wait(call.progress, call.timeout or SECONDS)
        change_pool(news, wait, lambda: None if _addresses(news) == news["addresses"] else replace_all)
        return news | {"account": api.account}

    def read(self, call: Call, state: Values) -> Values | None:
        check_recorded_account(state)
        addresses = unless_gone(lambda: _addresses(state))
        return None if addresses is None else state | {"addresses": addresses}

    def import_(self, call: Call, identifier: str) -> Values:
        parts = identifier.split("/")
        state = dict(zip(("region", "balancerId", "poolId"), parts, strict=False))
        if (
            len(parts) != len(state)
            or "poolId" not in state
            or not (found := self.read(call, state | {"account": ibm_api().account}))
        ):
            raise Failure(f"There is no pool {identifier}. Give it as REGION/BALANCER/POOL.")
        return found


def member_at(address: str) -> Item:
    return {"port": API_SERVER_PORT, "target": {"address": address}}


def members_of(pool: Mapping[str, str]) -> dict[str, Item]:
    """By address."""
    api = ibm_api()
    listing = api.vpc(pool["region"]).list_load_balancer_pool_members
    return {
        str(member["target"].get("address"))
        + ("" if member["port"] == API_SERVER_PORT else f":{member['port']}"): member
        for member in api.call(listing, pool["balancerId"], pool["poolId"])["members"]
    }


def _addresses(values: Values) -> list[str]:
    return sorted(members_of(values))


def change_pool(pool: Mapping[str, str], wait: Wait, next_change: Callable[[], partial[Any] | None]) -> None:
    """`next_change` is asked whenever the balancer is idle. It gives the SDK's method to call, until none is needed."""
    api, failures, balancer_id = ibm_api(), 0, pool["balancerId"]
    while True:
        balancer = Balancer(api).get(pool["region"], balancer_id)
        if balancer is None or balancer.phase in (Phase.BROKEN, Phase.LEAVING):
            state = balancer.words if balancer else "gone"
            raise Failure(f"Balancer {balancer_id} is {state}, so its members cannot be set. Run `pulumi refresh`.")
        awaited = f"{balancer} ({balancer.words})"
        if balancer.phase is Phase.READY:
            if (change := next_change()) is None:
                return
            try:
                api.call(change.func, balancer_id, pool["poolId"], *change.args)
            except IbmError as error:
                failures += not error.is_conflict  # having seen it active does not rule out a race
                if failures >= _MOST_FAILURES or not (error.is_transient or error.is_conflict):
                    raise
                awaited = f"{balancer} ({error.words})"
        wait.pause(awaited)

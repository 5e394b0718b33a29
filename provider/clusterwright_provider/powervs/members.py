"""A balancer's members. IBM accepts one change at a time, and each change takes a minute or more."""

from collections.abc import Callable
from functools import partial
from typing import Any

from clusterwright.contract.base import NoWork
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.powervs.contract.vpc import BALANCER_MEMBERS, BalancerMembersInputs, BalancerMembersOutputs, Pool
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import Call, Resource
from clusterwright_provider.powervs.api import check_account, ibm_api, unless_gone
from clusterwright_provider.powervs.errors import IbmError, NoAnswer
from clusterwright_provider.powervs.ibm_object import Phase
from clusterwright_provider.powervs.kinds.vpc import Balancer
from clusterwright_provider.powervs.replies import Item

_SECONDS = 30 * 60
_MOST_FAILURES, _MOST_IF_UNANSWERED = 5, 2


class BalancerMembers(Resource[BalancerMembersInputs, BalancerMembersOutputs, NoWork]):
    """Deleting this does nothing. IBM deletes members along with their balancer, and a change would only delay that."""

    contract = BALANCER_MEMBERS

    def identify(self, call: Call[NoWork], outputs: BalancerMembersOutputs) -> str:
        return f"{outputs['region']}/{outputs['balancerId']}/{outputs['poolId']}"

    def apply(
        self, call: Call[NoWork], olds: BalancerMembersOutputs | None, news: BalancerMembersInputs
    ) -> BalancerMembersOutputs:
        api = ibm_api()
        members = [member_at(address) for address in news["addresses"]]
        replace_all = partial(api.vpc(news["region"]).replace_load_balancer_pool_members, members)
        wait = Wait(call.progress, call.timeout or _SECONDS)
        change_pool(news, wait, lambda: None if _addresses(news) == news["addresses"] else replace_all)
        return {**news, "account": api.account}

    def read(self, call: Call[NoWork], state: BalancerMembersOutputs) -> BalancerMembersOutputs | None:
        check_account(state["account"])
        addresses = unless_gone(lambda: _addresses(state))
        return None if addresses is None else {**state, "addresses": addresses}

    def import_(self, call: Call[NoWork], identifier: str) -> BalancerMembersOutputs:
        match identifier.split("/"):
            case [region, balancer_id, pool_id]:
                pool = Pool(region=region, balancerId=balancer_id, poolId=pool_id)
                if found := self.read(call, {**pool, "addresses": [], "account": ibm_api().account}):
                    return found
        raise Failure(f"There is no pool {identifier}. Give it as REGION/BALANCER/POOL.")


def member_at(address: str) -> Item:
    return {"port": API_SERVER_PORT, "target": {"address": address}}


def members_of(pool: Pool) -> dict[str, Item]:
    """Returns the members by address. The key of a member on any port but the API server's also has that port."""
    api = ibm_api()
    listing = api.vpc(pool["region"]).list_load_balancer_pool_members
    return {
        str(member["target"].get("address"))
        + ("" if member["port"] == API_SERVER_PORT else f":{member['port']}"): member
        for member in api.call(listing, pool["balancerId"], pool["poolId"])["members"]
    }


def _addresses(pool: Pool) -> list[str]:
    return sorted(members_of(pool))


def change_pool(pool: Pool, wait: Wait, next_change: Callable[[], partial[Any] | None]) -> None:
    """Changes the pool until `next_change` returns None.

    `next_change` is called whenever the balancer is idle. It returns the SDK's method to call, with those arguments
    that come after the ids of the balancer and the pool.
    """
    api, failures, balancer_id = ibm_api(), 0, pool["balancerId"]
    while True:
        balancer = Balancer(api).get(pool["region"], balancer_id)
        if balancer is None or balancer.phase in (Phase.BROKEN, Phase.LEAVING):
            state = balancer.status if balancer else "gone"
            raise Failure(f"Balancer {balancer_id} is {state}, so its members cannot be set. Run `pulumi refresh`.")
        awaited = f"{balancer} ({balancer.status})"
        if balancer.phase is Phase.READY:
            if (change := next_change()) is None:
                return
            try:
                api.call(change.func, balancer_id, pool["poolId"], *change.args)
            except IbmError as error:
                # A conflict is not counted, because another change may have begun since we saw the balancer idle.
                failures += not error.is_conflict
                most = _MOST_IF_UNANSWERED if isinstance(error, NoAnswer) else _MOST_FAILURES
                if failures >= most or not (error.is_transient or error.is_conflict):
                    raise
                awaited = f"{balancer} ({error.detail})"
        api.memory.pace.pause(wait, awaited)

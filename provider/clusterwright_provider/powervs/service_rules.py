"""The rules that let clients reach the balancers of Services. They go in the default group of an owned VPC."""

from clusterwright.contract.base import NoWork
from clusterwright.powervs.contract.vpc import SERVICE_RULES, ServiceRulesInputs, ServiceRulesOutputs
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, HalfMade, Resource, require
from clusterwright_provider.powervs.api import IbmError, check_account, ibm_api
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.vpc import SecurityGroup, Vpc, foreign_rules, our_rules


class ServiceRules(Resource[ServiceRulesInputs, ServiceRulesOutputs, NoWork]):
    """IBM deletes the group and its rules along with the VPC, so they cannot leak, and no guard needs to list them.

    Deleting this does nothing. After `--replace`, the old resource would otherwise take the new one's rules with it.
    """

    contract = SERVICE_RULES

    def check(
        self, call: Call[NoWork], olds: ServiceRulesInputs | None, news: ServiceRulesInputs
    ) -> ServiceRulesInputs:
        require(news, "vpcId")
        return news

    def identify(self, call: Call[NoWork], outputs: ServiceRulesOutputs) -> str:
        return f"{outputs['region']}/{outputs['vpcId']}"

    def apply(
        self, call: Call[NoWork], olds: ServiceRulesOutputs | None, news: ServiceRulesInputs
    ) -> ServiceRulesOutputs:
        api = ibm_api()
        if not (group := _default_group(news)):
            raise Failure(f"VPC {news['vpcId']} is gone, so its rules cannot be set. Run `pulumi up --refresh`.")
        outputs: ServiceRulesOutputs = {**news, "account": api.account}
        # Someone may have opened a port by hand, and IBM may refuse a second rule that does the same.
        theirs = foreign_rules(group.item)
        try:
            SecurityGroup(api).set_rules(group, [rule for rule in news["rules"] if rule not in theirs])
        except IbmError as error:
            # Some of the rules may have changed. With none on record, the next `up` sets them whatever the spec says.
            raise HalfMade(str(error), {**outputs, "rules": None}) from None
        return outputs

    def read(self, call: Call[NoWork], state: ServiceRulesOutputs) -> ServiceRulesOutputs | None:
        check_account(state["account"])
        if not (group := _default_group(state)):
            return None
        ours, theirs = list(our_rules(group.item).values()), foreign_rules(group.item)
        in_place_of_ours = [rule for rule in state.get("rules") or () if rule in theirs and rule not in ours]
        return {**state, "rules": sorted(ours + in_place_of_ours, key=lambda rule: (rule["cidr"], rule["port"]))}


def _default_group(inputs: ServiceRulesInputs) -> IbmObject | None:
    vpcs = Vpc(ibm_api())
    vpc = vpcs.get(inputs["region"], inputs["vpcId"])
    return vpcs.default_group(vpc) if vpc else None

"""The resource for the API's record in Route 53."""

from collections.abc import Callable

from clusterwright.aws import marks
from clusterwright.aws.contract import DNS_RECORD, DnsRecordValues
from clusterwright.contract.base import NoWork
from clusterwright.spec import Problem
from clusterwright_provider.aws.api import aws_api, check_account
from clusterwright_provider.aws.dns_checks import obstacles_at, problems_at
from clusterwright_provider.aws.dns_names import DnsName, Overtaken
from clusterwright_provider.base.progress import NotYet, Wait, poll_until, refuse
from clusterwright_provider.base.resource import Call, Resource, require
from clusterwright_provider.base.unknown import is_known

_WAIT_SECONDS = 30


class DnsRecord(Resource[DnsRecordValues, DnsRecordValues, NoWork]):
    contract = DNS_RECORD
    irreplaceable = "A DNS record cannot be replaced, as a name can have only one."

    def __init__(self) -> None:
        # The cluster and key of each record that this run's program has. Two resources stand for the same record when
        # a zone's id changes between text and an Output, and deleting the old one must then leave it.
        self._declared: set[tuple[str, str]] = set()

    def check(self, call: Call[NoWork], olds: DnsRecordValues | None, news: DnsRecordValues) -> DnsRecordValues:
        require(news, "scope", "key", "tags", "target", "targetZoneId")
        if is_known(news["scope"]) and is_known(news["key"]):
            self._declared.add((news["scope"]["clusterId"], news["key"]))
            if not olds or olds["key"] != news["key"]:  # The program cannot check a zone that is an Output.
                check_account(scope := news["scope"])
                refuse(
                    [Problem(*one) for one in obstacles_at(aws_api(scope["region"]), news["key"], scope["clusterId"])]
                )
        return news

    def apply(self, call: Call[NoWork], olds: DnsRecordValues | None, news: DnsRecordValues) -> DnsRecordValues:
        scope, was_here = news["scope"], olds is not None and olds["key"] == news["key"]
        cluster_id = scope["clusterId"]
        tags = {
            marks.ID_TAG: cluster_id,
            marks.REGION_TAG: scope["region"],
            marks.SLOT_TAG: news["tags"][marks.SLOT_TAG],
        }

        def point(found: DnsName) -> None:
            is_done = found.target(cluster_id) == news["target"].lower() and tags.items() <= found.mark.items()
            if not is_done and not (was_here and found.in_the_way(cluster_id)):  # The preview warns of the latter.
                refuse(problems_at(found, cluster_id))
                found.point(tags, news["target"], news["targetZoneId"])

        _settle(call, news, point)
        if olds and not was_here:
            self.delete(call, olds)
        return news

    def read(self, call: Call[NoWork], state: DnsRecordValues) -> DnsRecordValues:
        """A deleted alias has no target, so the next `up` makes it again. One that is taken over needs nothing."""
        found, cluster_id = _read(state), state["scope"]["clusterId"]
        return state if found.target(cluster_id) or found.in_the_way(cluster_id) else {**state, "target": ""}

    def delete(self, call: Call[NoWork], state: DnsRecordValues) -> None:
        cluster_id = state["scope"]["clusterId"]

        def release(found: DnsName) -> None:
            found.release(cluster_id)
            if found.in_the_way(cluster_id):
                call.progress.warn(f"The record {found.key} is no longer this cluster's, and is left alone.")

        if (cluster_id, state["key"]) not in self._declared:
            _settle(call, state, release)


def _read(values: DnsRecordValues) -> DnsName:
    check_account(values["scope"])
    return DnsName.read(aws_api(values["scope"]["region"]), values["key"])


def _settle(call: Call[NoWork], values: DnsRecordValues, change: Callable[[DnsName], None]) -> None:
    def attempt() -> None:
        try:
            change(_read(values))
        except Overtaken as refusal:
            raise NotYet(f"Route 53 to accept the change of {values['key']} ({refusal})") from None

    poll_until(attempt, Wait(call.progress, call.timeout or _WAIT_SECONDS))

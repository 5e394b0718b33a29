"""Reads and changes one name in a Route 53 zone, and tells whose its records are.

Records take no tags. The mark is a TXT record under the name, which is written in the same atomic batch as the alias.
It states its own place and the alias's target, so neither a copied mark nor a repointed alias passes for ours.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self
from urllib.parse import quote, unquote

from clusterwright.aws import marks
from clusterwright.spec.aws import DNS_MARK_PREFIX
from clusterwright_provider.aws.api import AwsApi, AwsError, Item, unless_gone

_PLACE, _TARGET = "clusterwright/record", "clusterwright/target"
_ADDRESS_TYPES = ("A", "AAAA", "CNAME")


class Overtaken(Exception):
    """Route 53 refused a batch. The name may have changed since it was read, even by a call whose reply was lost."""


def records_at(api: AwsApi, zone: str, name: str) -> list[Item]:
    """Route 53 can only list from a name onwards. A zone that does not exist has no records."""

    def read(client: Any) -> list[Item]:
        found: list[Item] = []
        start = {"StartRecordName": name}
        while True:
            page = client.list_resource_record_sets(HostedZoneId=zone, MaxItems="100", **start)
            found += takewhile(lambda record: _plain(record["Name"]) == name, page["ResourceRecordSets"])
            if _plain(page.get("NextRecordName", "")) != name:
                return found
            start = {key.replace("Next", "Start"): value for key, value in page.items() if key.startswith("Next")}

    return unless_gone(lambda: api.with_client("route53", "list_resource_record_sets", read))


def marks_in(api: AwsApi, zone: str) -> dict[str, dict[str, str]]:
    """Returns the mark of each name in the zone that has one, by the name's key."""
    found = {}
    for record in unless_gone(
        lambda: api.items("route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=zone)
    ):
        key = marks.link_key(zone, _plain(record["Name"]).removeprefix(DNS_MARK_PREFIX))
        if record["Name"].startswith(DNS_MARK_PREFIX) and (mark := _mark_in(record, key)):
            found[key] = mark
    return found


@dataclass(frozen=True)
class DnsName:
    """What a zone held for one name when it was read."""

    api: AwsApi
    key: str
    records: list[Item]
    beside: list[Item]  # whatever is where the mark goes

    @classmethod
    def read(cls, api: AwsApi, key: str) -> Self:
        zone, name = key.split(":")
        return cls(api, key, records_at(api, zone, name), records_at(api, zone, DNS_MARK_PREFIX + name))

    @property
    def mark(self) -> dict[str, str]:
        return next((mark for record in self.beside if (mark := _mark_in(record, self.key))), {})

    def own(self, cluster_id: str) -> list[Item]:
        """Returns the cluster's mark, and its alias unless someone has changed where or how that routes."""
        if self.mark.get(marks.ID_TAG) != cluster_id:
            return []
        aliases = [record for record in self.records if _target_of(record) == self.mark[_TARGET]]
        return [*(record for record in self.beside if _mark_in(record, self.key)), *aliases]

    def in_the_way(self, cluster_id: str) -> list[Item]:
        """Returns the records of others that ours would clash with, or that would lead some clients elsewhere."""
        found = [record for record in self.records if record["Type"] in _ADDRESS_TYPES]
        found += [record for record in self.beside if record["Type"] in ("TXT", "CNAME")]
        return [record for record in found if record not in self.own(cluster_id)]

    def target(self, cluster_id: str) -> str:
        """Returns where the cluster's own alias leads, or an empty text if it has none."""
        return next(filter(None, map(_target_of, self.own(cluster_id))), "")

    def point(self, tags: Mapping[str, str], target: str, target_zone: str) -> None:
        """`tags` go into the mark, where anyone who can query the zone may read them."""
        name, facts = self.key.split(":")[1], {**tags, _PLACE: self.key, _TARGET: _plain(target)}
        # A string in a TXT record holds 255 characters, and a value may consist of several.
        texts = [f"{key}={quote(value, safe='/:')}" for key, value in sorted(facts.items())]
        values = [" ".join(f'"{text[at : at + 255]}"' for at in range(0, len(text), 255)) for text in texts]
        mark = {"Name": DNS_MARK_PREFIX + name, "Type": "TXT", "TTL": 300}
        # With health checks, the name would vanish while no API server is ready, and resolvers would cache that.
        alias = {"HostedZoneId": target_zone, "DNSName": target, "EvaluateTargetHealth": False}
        wanted: list[Item] = [
            {**mark, "ResourceRecords": [{"Value": value} for value in values]},
            {"Name": name, "Type": "A", "AliasTarget": alias},
        ]
        self._change(self.own(tags[marks.ID_TAG]), wanted)

    def release(self, cluster_id: str) -> None:
        if own := self.own(cluster_id):
            self._change(own, [])

    def _change(self, delete: list[Item], create: list[Item]) -> None:
        """There is no UPSERT here. DELETE needs the exact values and CREATE a free name, so no race can overwrite."""
        changes = [{"Action": "DELETE", "ResourceRecordSet": record} for record in delete]
        changes += [{"Action": "CREATE", "ResourceRecordSet": record} for record in create]
        batch = {"HostedZoneId": self.key.split(":")[0], "ChangeBatch": {"Changes": changes}}
        try:
            self.api.call("route53", "change_resource_record_sets", **batch)
        except AwsError as error:
            if error.code == "InvalidChangeBatch":
                raise Overtaken(error.cause) from None
            raise


def _plain(name: str) -> str:
    return name.lower().removesuffix(".")


def _target_of(record: Item) -> str:
    """Only a plain alias has a target in this sense. The console adds `dualstack.` to one that it saves."""
    is_plain = record["Type"] == "A" and "SetIdentifier" not in record
    return _plain(record.get("AliasTarget", {}).get("DNSName", "")).removeprefix("dualstack.") if is_plain else ""


def _mark_in(record: Item, key: str) -> dict[str, str]:
    texts = [value["Value"].replace('" "', "").strip('"') for value in record.get("ResourceRecords", ())]
    facts = {name: unquote(value) for name, _, value in (text.partition("=") for text in texts)}
    is_whole = record["Type"] == "TXT" and facts.get(_TARGET) and facts.get(marks.ID_TAG)
    return facts if is_whole and facts.get(_PLACE) == key else {}

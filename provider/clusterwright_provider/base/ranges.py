"""Keeps a cluster's ranges clear of those that exist."""

from collections.abc import Iterator, Mapping
from ipaddress import IPv4Network

from clusterwright.spec import Problem


def overlaps(ranges: Mapping[str, str], taken: Mapping[str, str]) -> Iterator[Problem]:
    """`ranges` gives each wanted range by the key that sets it. `taken` gives the user of each existing range."""
    for field, cidr in ranges.items():
        for other, user in taken.items():
            if IPv4Network(cidr, strict=False).overlaps(IPv4Network(other, strict=False)):
                yield Problem(field, f"overlaps {other} of {user}; choose a range outside it", cidr)

"""Facts about each PowerVS zone.

The tables can go out of date, so preview asks IBM about the zone and its system types.
"""

import difflib
import re

VPC_REGIONS = (
    *("au-syd", "br-sao", "ca-mon", "ca-tor", "eu-de", "eu-es", "eu-gb"),
    *("in-che", "in-mum", "jp-osa", "jp-tok", "us-east", "us-south"),
)
# Maps a PowerVS region to its VPC region, or to None if a local transit gateway is not known to reach any.
NEAREST_VPC_REGION = {
    "che": None,
    "dal": "us-south",
    "eu-de": "eu-de",
    "in-mum": "in-mum",
    "lon": "eu-gb",
    "mad": "eu-es",
    "mon": None,
    "osa": "jp-osa",
    "sao": "br-sao",
    "syd": "au-syd",
    "tok": "jp-tok",
    "tor": "ca-tor",
    "us-east": "us-east",
    "us-south": "us-south",
    "wdc": "us-east",
}
_SYSTEMS = {
    "che01 mon01 us-east": "s922 e980",
    "che02": "s1022",
    "che03": "s1022 s1122",
    "dal10": "s922 e980 s1022 e1080",
    "dal12 eu-de-1 mad02 wdc06": "s922 e980 s1022 e1050 e1080 s1122",
    "dal14": "s1022 e1050 e1080 s1122",
    "eu-de-2 wdc07": "s922 e980 s1022 e1050 e1080",
    "in-mum-1 in-mum-2": "",  # IBM's documentation does not say.
    "lon04 lon06 osa21 sao04 syd04 syd05 tok04 tor01 us-south": "s922 e980 s1022",
    "mad04": "e980 s1022 e1050 e1080",
    "sao01": "s922 e980 s1022 e1050",
    "sao05": "s1022 e1050 e1080",
}
SYSTEMS_BY_ZONE = {zone: systems.split() for zones, systems in _SYSTEMS.items() for zone in zones.split()}
POWER9_SYSTEMS = ("s922", "e980")  # IBM has closed these to new machines.


def region_of(zone: str) -> str:
    return re.sub(r"-?[0-9]+$", "", zone)


def closest_zone(mistyped: str) -> str:
    return (difflib.get_close_matches(mistyped.lower(), SYSTEMS_BY_ZONE, n=1) or ["wdc06"])[0]


def needs_global_routing(zone: str, vpc_region: str) -> bool:
    return NEAREST_VPC_REGION.get(region_of(zone)) != vpc_region

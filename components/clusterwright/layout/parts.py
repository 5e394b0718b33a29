"""The kinds of cloud object that a reviewer wants to hear of, besides machines."""

from collections.abc import Mapping, Sequence
from enum import Enum


class Part(Enum):
    """The state holds the names. Each value is the summary's wording, with a place for the objects of that kind."""

    WORKSPACE = "a workspace in {}"
    DHCP_NETWORK = "the network {}, with a DHCP server"
    VPC = "the VPC {}"
    SUBNETS = "the subnets {}"
    NAT_GATEWAYS = "a NAT gateway and its public address in {}"
    TRANSIT_GATEWAY = "a transit gateway in {}"
    BALANCERS = "load balancers for the API: {}"
    BALANCER_ZONES = "the API's load balancer in {}"
    DNS_RECORD = "the DNS record {}"
    IMAGES = "the imported image {}"
    BACKUP_BUCKET = "a bucket for backups in {}"
    POD_ISSUER = "the pods' OIDC provider, with {}"
    POD_ROLES = "the pod role {}"


# The state holds these texts too, so another wording of one would read as another object.
Parts = Mapping[Part, Sequence[str]]

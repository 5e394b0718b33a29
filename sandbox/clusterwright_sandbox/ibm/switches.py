"""Switches for IBM behaviour that is not confirmed. Each makes the simulator behave in the other possible way."""

from enum import StrEnum

DEFAULT_TIME_SCALE = 0.002


class Switch(StrEnum):
    WORKSPACE_RECLAMATION = "workspace-reclamation"
    CAPITAL_DEFAULT_GROUP = "capital-default-group"
    DHCP_VM_LISTED = "dhcp-vm-listed"
    DHCP_GONE_IS_500 = "dhcp-gone-is-500"
    DHCP_NETWORK_SHOWN_LATE = "dhcp-network-shown-late"
    ONE_DHCP_SERVER = "one-dhcp-server"
    DHCP_REFUSES_REPEATS = "dhcp-refuses-repeats"
    UNIQUE_NAMES = "unique-names"
    RATE_LIMIT = "rate-limit"
    LISTS_LAG = "lists-lag"
    CONNECTION_HOLDS_VPC = "connection-holds-vpc"
    WORKSPACE_PENDING_REMOVAL = "workspace-pending-removal"
    GONE_IS_403 = "gone-is-403"
    NO_CRNS = "no-crns"
    TAG_READS_LAG = "tag-reads-lag"

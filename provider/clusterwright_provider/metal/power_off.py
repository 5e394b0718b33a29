"""Decides what to do when a host is due to be powered off and its node deleted."""

from enum import Enum, auto

ATTEMPTS = 3


class NextAction(Enum):
    POWER_OFF = auto()  # confirm that the host is off, then delete the node
    REGISTER_AGAIN = auto()  # enrol a new node, power the host off, and delete the node
    FINISH_AND_WARN = auto()  # we have no way to reach the host
    DELETE_AND_WARN = auto()  # give up on the power-off, so the host may still be on
    RETRY = auto()  # does not count as an attempt. At the deadline the delete fails, and the host stays in state


def at_power_off(*, transient_error: bool, node_in_ironic: bool, has_credentials: bool, failures: int) -> NextAction:
    """A host whose node is missing may still be on, so we skip the power-off only if we have no BMC login either.

    This is the rule from metal3-io/baremetal-operator#1386.
    """
    if transient_error:
        return NextAction.RETRY
    if not node_in_ironic:
        return NextAction.REGISTER_AGAIN if has_credentials else NextAction.FINISH_AND_WARN
    return NextAction.POWER_OFF if failures < ATTEMPTS else NextAction.DELETE_AND_WARN

"""Finds out whether a first `up` ended before the machine that was to run `kubeadm init` was given its payload."""

from clusterwright.aws import marks
from clusterwright.aws.contract import BOOT_PAYLOAD, PAYLOAD_STATUS, PayloadArguments
from clusterwright.common.history import own_outputs
from clusterwright.contract.control_plane import FOUNDER
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Recorded


def founder_never_booted(name: str, region: str, recorded: Recorded) -> bool:
    """There is then no cluster to roll, and another machine may initialise it.

    A wrong yes would start a second cluster. So nothing in the state may speak against it, and AWS must confirm it.
    """
    founder, cluster_id = recorded.get(FOUNDER, name), recorded.cluster_id(name)
    if not (founder and cluster_id) or own_outputs(name, recorded).get("initialised") is True:
        return False
    instance = founder["machineId"]
    if any(payload["instanceId"] == instance for _, payload in recorded.all(BOOT_PAYLOAD)):
        return False
    if any(token == marks.SECRET_VERSION_TYPE and instance in out.get("secretId", "") for token, _, out in recorded):
        return False
    asked = PayloadArguments(region=region, clusterId=cluster_id, instanceId=instance)
    return call_plugin(PAYLOAD_STATUS, asked)["neverWritten"]

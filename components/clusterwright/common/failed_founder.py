"""Stops an `up` of a cluster whose first control plane never started it."""

import pulumi

from clusterwright.boot.pki import admin_kubeconfig
from clusterwright.changes.existing import Existing
from clusterwright.contract.control_plane import FOUNDER, KUBECONFIG, PKI
from clusterwright.contract.failed_founder import FOUNDER_FAILURE, FounderArguments
from clusterwright.contract.steps import GATE
from clusterwright.engine.private import is_preview
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Recorded


def refuse_failed_founder(name: str, existing: Existing, recorded: Recorded) -> None:
    """A corrected spec would roll that machine, and the add-ons that come before a roll would wait for the API in vain.

    A preview does not ask, because its policy does not let it read a console.
    """
    founder, keys, admin = recorded.get(FOUNDER, name), recorded.get(PKI, name), recorded.get(KUBECONFIG, name)
    if is_preview() or recorded.get(GATE, name) or not (existing.initialised and founder and keys and admin):
        return
    for machine, instance in existing.instances.items():
        if instance.id == founder["machineId"]:
            kubeconfig = admin_kubeconfig(keys["files"], admin["cluster"], admin["server"])
            asked = FounderArguments(scope=keys["scope"], machine=machine, id=instance.id, kubeconfig=kubeconfig)
            if message := call_plugin(FOUNDER_FAILURE, asked)["message"]:
                raise pulumi.RunError(message)

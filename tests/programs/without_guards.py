"""The stock program, but with guards that do nothing, and an identity that checks nothing when it is deleted."""

import pulumi

from clusterwright.common import ledger
from clusterwright.contract.ownership import GUARD
from clusterwright.contract.record import SETTINGS
from clusterwright.engine.resources import PluginResource
from clusterwright.program import main


def inert(resource_type, name, inputs, opts, **for_this_run):
    if resource_type is GUARD:  # Settings only stores its inputs, so it keeps the order and removes nothing.
        return PluginResource(SETTINGS, name, {}, opts)
    retained = opts.merge(pulumi.ResourceOptions(retain_on_delete=True))
    return PluginResource(resource_type, name, inputs, retained, **for_this_run)


ledger.PluginResource = inert
main()

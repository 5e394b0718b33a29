"""The stock program, with nothing between its layers and an identity that checks nothing when it goes."""

import pulumi

from clusterwright.common import ledger
from clusterwright.engine.resources import PluginResource
from clusterwright.program import main


def inert(kind, name, inputs, opts, outputs=()):
    if kind == "Guard":  # a resource that only keeps the order
        return PluginResource("Settings", name, {}, opts)
    return PluginResource(kind, name, inputs, opts.merge(pulumi.ResourceOptions(retain_on_delete=True)), outputs)


ledger.PluginResource = inert
main()

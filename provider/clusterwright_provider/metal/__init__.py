"""Bare metal, through Ironic."""

from importlib.util import find_spec

from clusterwright_provider.base.progress import Failure

if find_spec("openstack") is None:
    raise Failure("Bare metal needs openstacksdk. Install Clusterwright with its `metal` extra.")

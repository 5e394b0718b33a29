"""Sandboxes as tests need them."""

from clusterwright_sandbox.session import running
from tests.support.policies import DEPLOYER


def deployers_sandbox(cloud, *arguments, **options):
    """On AWS, its key has exactly the policies that the manual gives a deployer."""
    return running([cloud], *arguments, policies=DEPLOYER if cloud == "aws" else None, **options)


def sandbox_for(request, cloud, *arguments, **options):
    """Follows the test's markers. A fixture that serves a whole module sees only the module's."""
    return deployers_sandbox(cloud, *arguments, upstream=bool(request.node.get_closest_marker("upstream")), **options)

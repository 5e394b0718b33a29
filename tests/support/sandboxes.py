"""The sandbox that a test's markers ask for."""

from clusterwright_sandbox.session import running


def sandbox_for(request, cloud, *arguments, **options):
    """A fixture that serves a whole module sees only the module's markers."""
    return running([cloud], *arguments, upstream=bool(request.node.get_closest_marker("upstream")), **options)

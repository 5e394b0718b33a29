import pytest

from tests.commands.cluster import Cluster


@pytest.fixture(scope="session")
def clusters():
    """Those that this process has built, by cloud and engine."""
    yield (built := {})
    for cluster in built.values():
        cluster.close()


@pytest.fixture
def cluster(request, cloud, clusters, tmp_path_factory):
    key = cloud, bool(request.node.get_closest_marker("upstream"))
    if key in clusters and not clusters[key].restore():
        clusters.pop(key).close()
    if key not in clusters:
        clusters[key] = Cluster(cloud, tmp_path_factory.mktemp(cloud), upstream=key[1])
    return clusters[key]

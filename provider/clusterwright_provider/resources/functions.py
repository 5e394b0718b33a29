"""What the program can ask the plugin. Each only reads, and imports only its own cloud's libraries."""

from collections.abc import Callable

from clusterwright.aws import marks as aws_marks
from clusterwright.metal import marks as metal_marks
from clusterwright_provider.base.resource import Values


def _metal_hosts(arguments: Values) -> Values:
    from clusterwright_provider.metal.cloud import hosts_of

    return {"hosts": hosts_of(arguments["ironic"], arguments["clusterId"])}


def _aws_tag_keys(arguments: Values) -> Values:
    from clusterwright_provider.aws.tags import tag_keys

    return {"keys": tag_keys(arguments["region"], arguments["kinds"])}


FUNCTIONS: dict[str, Callable[[Values], Values]] = {
    metal_marks.HOSTS_FUNCTION: _metal_hosts,
    aws_marks.TAG_KEYS_FUNCTION: _aws_tag_keys,
}

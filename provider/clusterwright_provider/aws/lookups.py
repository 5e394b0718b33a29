"""Checks what a cluster borrows. The work is in Check, so preview does it, and so does `up` before any use.

What is found is added to the inputs. It is thus recorded, and never written back into the spec.
"""

from clusterwright_provider.base.resource import Call, Resource, Values
from clusterwright_provider.base.unknown import UNKNOWN, is_known


class NetworkLookup(Resource):
    def check(self, call: Call, olds: Values, news: Values) -> Values:
        from clusterwright_provider.aws.network_lookup import look_up_network

        if not is_known(news):
            return news | {"cidr": UNKNOWN, "byZone": UNKNOWN}
        return news | look_up_network(news, olds, call.progress.warn)


class LaunchLookup(Resource):
    def check(self, call: Call, olds: Values, news: Values) -> Values:
        from clusterwright_provider.aws.launch_lookup import look_up_launch

        return news | look_up_launch(news, olds)

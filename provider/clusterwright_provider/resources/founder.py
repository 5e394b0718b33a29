"""The machine that runs `kubeadm init`, which is chosen once in a cluster's life."""

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Resource, Values, require
from clusterwright_provider.base.unknown import is_known


class FirstBoot(Resource):
    """That it exists says that the founder has booted."""

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "booted")
        return news


class Founder(Resource):
    """Binds `kubeadm init` to the first control plane ever recorded. Its replacement has another id, and joins."""

    irreplaceable = "The record of the first control plane cannot be replaced: a second cluster could be initialised."

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "server")
        rolling = news.pop("rolling", False)
        if not olds:
            return news | {"machineId": news["members"][0]}
        remedy = (
            "If the cluster still runs, import an earlier state with `pulumi stack import`. "
            "If not, run `pulumi destroy`, then `pulumi up`, and restore your workloads from a backup."
        )
        if not (rolling or set(olds["members"]) & set(news["members"])):
            raise Failure(
                f"No control plane of this cluster would be left ({', '.join(olds['members'])}), "
                f"so new ones would have nothing to join. {remedy}"
            )
        if olds["server"] != news["server"]:
            moved = f"Nodes know the API only as {olds['server']}, and a new balancer has another name. {remedy}"
            if is_known(news["server"]):
                raise Failure(moved)
            call.progress.warn(moved)
        return news | {"machineId": olds["machineId"]}

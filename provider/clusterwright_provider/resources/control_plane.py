"""What is decided once in a cluster's life: its keys, and the machine that runs `kubeadm init`."""

from datetime import UTC, datetime

from clusterwright.boot import pki
from clusterwright_provider.plugin import is_known
from clusterwright_provider.progress import Failure
from clusterwright_provider.resources.base import Call, Resource, Values, require


class Pki(Resource):
    """Makes the authorities once, and renews the admin's kubeconfig at half its life."""

    secrets = ("files", "kubeconfig")

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "server")
        return news

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        due = pki.past_half_life(olds["kubeconfig"], datetime.now(UTC))
        return super().diff(call, olds, news) + (["kubeconfig"] if due else [])

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        return news | ({"files": olds["files"]} if olds else {})

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        files = olds.get("files") or pki.new_pki()
        return news | {
            "files": files,
            "kubeconfig": pki.admin_kubeconfig(files, news["cluster"], news["server"]),
        }


class FirstBoot(Resource):
    """That it exists says that the founder has booted."""

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "booted")
        return news


class Founder(Resource):
    """Binds `kubeadm init` to the first control plane ever recorded. Its replacement has another id, and joins."""

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "server")
        rolling = news.pop("rolling", False)
        if not olds:
            return news | {"machineId": news["members"][0]}
        remedy = "Run `pulumi destroy`, then `pulumi up`, and restore your workloads from a backup."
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

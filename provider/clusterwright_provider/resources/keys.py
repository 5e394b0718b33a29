"""The cluster's certificate authorities, and the admin's kubeconfig that they sign."""

from collections.abc import Mapping
from datetime import UTC, datetime

from clusterwright.boot import pki
from clusterwright.contract.backups import SourceKeys
from clusterwright.contract.control_plane import (
    KUBECONFIG,
    PKI,
    KubeconfigInputs,
    KubeconfigOutputs,
    KubeconfigWork,
    PkiInputs,
    PkiOutputs,
    PkiWork,
)
from clusterwright.contract.ownership import Scope
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import open_cloud
from clusterwright_provider.ownership.objects import CloudObject, Owner
from clusterwright_provider.ownership.strays import RecordedKeys


class Pki(Resource[PkiInputs, PkiOutputs, PkiWork]):
    """Makes the certificate authorities and the keys for Secrets and snapshots. It never forgets one."""

    contract = PKI
    secrets = ("files",)
    irreplaceable = "The cluster's certificate authorities cannot be replaced: every node and kubeconfig trusts them."

    def check(self, call: Call[PkiWork], olds: PkiInputs | None, news: PkiInputs) -> PkiInputs:
        require(news, "scope")
        if not olds and is_known(news["scope"]) and (machines := _machines_with_keys(news["scope"])):
            raise Failure(
                f"The state has lost this cluster's certificate authorities, and new ones would lock out "
                f"{', '.join(map(str, machines))}. Nothing was changed. To keep the cluster, import a state that has "
                "them with `pulumi stack import`. To give it up, run `pulumi destroy`, and then "
                f"`clusterwright audit --id {news['scope']['clusterId']} --delete` for whatever that leaves."
            )
        return news

    def preview(self, call: Call[PkiWork], olds: PkiOutputs | None, news: PkiInputs) -> Mapping[str, object]:
        return self.apply(call, olds, news) if olds else news

    def apply(self, call: Call[PkiWork], olds: PkiOutputs | None, news: PkiInputs) -> PkiOutputs:
        if olds:
            files = olds["files"]
        elif "source" in news:
            require(call.work, "source")
            files = _keys_of(call.work["source"])
        else:
            files = pki.new_pki()
        # A key that exists is never replaced, because there may be Secrets and snapshots that only it can open.
        revision = int(news.get("keyRevision", 0))
        new_keys = {pki.encryption_key_name(revision): pki.new_encryption_key()} if revision else {}
        new_keys |= pki.new_backup_keys() if news.get("backsUp") else {}
        return {**news, "files": new_keys | files}


def _keys_of(source: SourceKeys) -> dict[str, str]:
    from clusterwright_provider.backups.bucket import BackupBucket
    from clusterwright_provider.backups.stored_keys import read_keys

    return dict(read_keys(BackupBucket(source["store"]), source["clusterId"], source["passphrase"])["files"])


def _machines_with_keys(scope: Scope) -> list[CloudObject]:
    """Returns the cluster's machines that were given keys by an earlier run."""
    cloud = open_cloud(scope)
    machines = [item for item in cloud.marked() if item.is_machine and item.owner is Owner.OURS and not item.leaving]
    known = RecordedKeys(frozenset(), cloud.receipts.read() if machines else frozenset())
    # Even a spare host gets a receipt. So for a machine that can be adopted, only its boot shows that it has keys.
    return [item for item in machines if item.booted or (known.was_recorded(item) and not item.adoptable)]


class Kubeconfig(Resource[KubeconfigInputs, KubeconfigOutputs, KubeconfigWork]):
    """Renews the admin's certificate once half of its life has passed."""

    contract = KUBECONFIG
    secrets = ("kubeconfig",)

    def check(
        self, call: Call[KubeconfigWork], olds: KubeconfigInputs | None, news: KubeconfigInputs
    ) -> KubeconfigInputs:
        require(news, "server")
        require(call.work, "files")
        return news

    def diff(self, call: Call[KubeconfigWork], olds: KubeconfigOutputs, news: KubeconfigInputs) -> list[str]:
        return changed_keys(olds, news) + (["kubeconfig"] if _needs_renewal(olds["kubeconfig"]) else [])

    def preview(
        self, call: Call[KubeconfigWork], olds: KubeconfigOutputs | None, news: KubeconfigInputs
    ) -> Mapping[str, object]:
        return news

    def apply(
        self, call: Call[KubeconfigWork], olds: KubeconfigOutputs | None, news: KubeconfigInputs
    ) -> KubeconfigOutputs:
        earlier = call.work["earlier"]
        if earlier.get("server") == news["server"] and not _needs_renewal(earlier["kubeconfig"]):
            return {**news, "kubeconfig": earlier["kubeconfig"]}
        return {**news, "kubeconfig": pki.admin_kubeconfig(call.work["files"], news["cluster"], news["server"])}


def _needs_renewal(kubeconfig: str) -> bool:
    return pki.past_half_life(kubeconfig, datetime.now(UTC))

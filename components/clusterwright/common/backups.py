"""Declares the resources that look after a cluster's backups. The agent that takes them is an add-on."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from clusterwright.addons.addon import AGENT
from clusterwright.addons.agent import agent_settings
from clusterwright.boot.cloud_config import ClusterBoot
from clusterwright.changes.plan import Plan
from clusterwright.changes.secret_digests import keyed_digest
from clusterwright.common.builder import Built
from clusterwright.common.ledger import Ledger
from clusterwright.contract.backups import (
    HEALTH,
    KEYS,
    STORE,
    Condition,
    HealthInputs,
    HealthWork,
    KeysInputs,
    KeysWork,
    Origin,
    Store,
    StoreInputs,
    StoreWork,
)
from clusterwright.engine.private import detached, is_preview
from clusterwright.engine.resources import PluginResource, hidden, later
from clusterwright.layout.backups import fixed_values, location_of, store_of

NOT_SET_UP = Condition(
    type="BackupCurrent",
    status="False",
    reason="NotSetUp",
    message="No snapshots are taken, so losing the control planes loses the cluster. Add a `backup` block.",
)
_NOT_CHECKED = Condition(
    type="BackupCurrent",
    status="Unknown",
    reason="NotChecked",
    message="The agent is set up, and waitForReady is false. See `clusterwright backup list`.",
)
_FIRST_SNAPSHOT_SECONDS = 10 * 60


class Backups:
    """Wires the resources together. It is not a component itself, so it adds nothing to URNs."""

    def __init__(
        self, name: str, plan: Plan, ledger: Ledger, secrets: Mapping[str, pulumi.Input[str]], parent: pulumi.Resource
    ) -> None:
        """Declares the store. No cloud object is made until a borrowed bucket has proved to be writable."""
        spec = plan.layout.spec
        assert spec.backups
        self._name, self._plan, self._ledger, self._parent, self._backup = name, plan, ledger, parent, spec.backups
        own = {key: secrets[key] for key in spec.backups.secret_references().values()}
        self._secrets = detached(pulumi.Output.from_input(own))
        # A borrowed bucket's place does not depend on the cluster's id, so the very first preview can look at it.
        owner = "" if spec.backups.bucket else detached(ledger.cluster_id)
        self._store: pulumi.Output[Store] = pulumi.Output.all(owner, self._secrets).apply(
            lambda known: store_of(spec, *known)
        )
        url = pulumi.Output.from_input(owner).apply(
            lambda id_: "s3://{bucket}/{prefix}".format(**location_of(spec, id_))
        )
        inputs = StoreInputs(scope=later(ledger.scope), url=later(url), isBorrowed=bool(spec.backups.bucket))
        opts = self._options([ledger.identity]).merge(pulumi.ResourceOptions(additional_secret_outputs=["store"]))
        store = PluginResource(STORE, name, inputs, opts, work=hidden(StoreWork(store=later(self._store))))
        if spec.backups.bucket:
            ledger.require(store)

    def store_keys(self, built: Built) -> list[pulumi.CustomResource]:
        """This waits for the guard before the machines, because the cluster's own bucket exists by then."""
        if not ((passphrase := self._backup.passphrase) and built.boot is not None):
            return []
        addons = [field for field in self._plan.addons.wanted if field != AGENT]

        def work_of(known: Sequence[Any]) -> KeysWork:
            boot, server, scope, store, secrets = known
            origin = Origin(scope=scope, server=server, fixed=fixed_values(self._plan.layout.spec), addons=addons)
            text = secrets[passphrase.secret]
            return KeysWork(store=store, passphrase=text, origin=origin, files=boot.pki, looks=not is_preview())

        def digest_of(work: KeysWork) -> str:
            return keyed_digest(work["files"], json.dumps({**work, "looks": None}, sort_keys=True))

        parts = built.boot, built.endpoint, self._ledger.scope, self._store, self._secrets
        work = detached(pulumi.Output.all(*parts).apply(work_of))
        digest: pulumi.Output[str] = pulumi.Output.unsecret(work.apply(digest_of))
        inputs = KeysInputs(scope=later(self._ledger.scope), digest=later(digest))
        opts = self._options([self._ledger.guards[-2]])
        return [PluginResource(KEYS, self._name, inputs, opts, work=hidden(later(work)))]

    def condition(
        self,
        boot: pulumi.Output[ClusterBoot],
        kubeconfig: pulumi.Output[str],
        agent: pulumi.Resource | None,
        gate: pulumi.Resource,
    ) -> pulumi.Input[Condition]:
        """`agent` is the add-on's resource, or None if `up` has no route to the API."""
        if agent is None:
            return _NOT_CHECKED
        spec, serial = self._plan.layout.spec, self._plan.addons.serial(AGENT)
        work = HealthWork(
            store=later(self._store),
            kubeconfig=later(kubeconfig),
            settings=later(settings_id(boot)),
            seconds=min(spec.kubernetes.ready_timeout, _FIRST_SNAPSHOT_SECONDS),
            looks=not is_preview(),
        )
        inputs = HealthInputs(scope=later(self._ledger.scope), agent=serial, everySeconds=self._backup.every)
        health = PluginResource(HEALTH, self._name, inputs, self._options([agent, gate]), work=hidden(work))
        return health.output(lambda out: out["condition"])

    def _options(self, after: list[pulumi.Resource]) -> pulumi.ResourceOptions:
        # These are never protected, or backups could not be turned off. Deleting one deletes nothing.
        return pulumi.ResourceOptions(parent=self._parent, protect=False, depends_on=after)


def settings_id(boot: pulumi.Output[ClusterBoot]) -> pulumi.Output[str]:
    return boot.apply(lambda known: agent_settings(known.spec, known.addon_facts)["id"])

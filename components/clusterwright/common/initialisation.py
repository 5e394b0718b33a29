"""What is decided once in a cluster's life: its keys, and the founder, the machine that runs `kubeadm init`."""

from collections.abc import Mapping, Sequence
from typing import cast

import pulumi

from clusterwright.boot.pki import Pki
from clusterwright.changes.plan import Plan
from clusterwright.common.ledger import Ledger
from clusterwright.common.restore_review import RestoreReview
from clusterwright.contract.control_plane import (
    FIRST_BOOT,
    FOUNDER,
    KUBECONFIG,
    PKI,
    EarlierKubeconfig,
    FirstBootValues,
    FounderInputs,
    FounderWork,
    KubeconfigInputs,
    KubeconfigWork,
    PkiInputs,
    PkiWork,
)
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource, hidden, later


class Initialisation:
    """Its resources outlive any one balancer or machine, so in the state they depend on neither."""

    def __init__(
        self, name: str, plan: Plan, opts: pulumi.ResourceOptions, ledger: Ledger, restore: RestoreReview | None = None
    ) -> None:
        """Declares the keys, if the cluster has a control plane."""
        spec = plan.layout.spec
        self._name, self._cluster_name, self._opts, self._ledger = name, spec.name, opts, ledger
        # Such a run replaces control planes, each only once its replacement has joined.
        self._rolling = plan.roll.adds_control_planes
        self._recorded_founder, self._is_initialised = ledger.recorded.get(FOUNDER, name), plan.existing.initialised
        self._keys_saved = pulumi.Output.from_input("")
        self.keys: pulumi.Output[dict[str, str]] | None = None
        self.kubeconfig: pulumi.Output[str] | None = None
        self.restore = restore.boot if restore else None
        if spec.control_plane:
            inputs = PkiInputs(scope=later(ledger.scope), keyRevision=plan.keys.rotation.revision)
            recorded, source = ledger.recorded.get(PKI, name), restore and restore.source_keys
            if spec.backups:
                inputs["backsUp"] = True
            if source_id := source["clusterId"] if source else recorded and recorded.get("source"):
                inputs["source"] = source_id
            work, opts = hidden(PkiWork(source=source)) if source else None, self._with_secret("files")
            pki = PluginResource(PKI, name, inputs, opts, work=work, never_replace=recorded is not None)
            # Every cloud object comes after the keys, so a destroy deletes the keys only after the last machine.
            ledger.require(pki)
            self.keys, self._keys_saved = pki.output(lambda out: out["files"]), pki.id

    def pki(self, endpoint: pulumi.Output[str]) -> pulumi.Output[Pki]:
        """Declares the admin's kubeconfig, and returns the keys."""
        assert self.keys is not None
        recorded, files = self._ledger.recorded.get(PKI, self._name), self.keys
        # Release 0.1.0 stored the kubeconfig beside the keys. Passing it on keeps the stack's output the same.
        earlier = {key: value for key, value in (recorded or {}).items() if key in EarlierKubeconfig.__annotations__}
        secret_files: pulumi.Output[dict[str, str]] = pulumi.Output.secret(files)
        admin = PluginResource(
            KUBECONFIG,
            self._name,
            KubeconfigInputs(cluster=self._cluster_name, server=later(detached(endpoint))),
            self._with_secret("kubeconfig"),
            work=KubeconfigWork(
                files=later(secret_files),
                earlier=later(pulumi.Output.secret(cast(EarlierKubeconfig, earlier))),
            ),
        )
        self.kubeconfig = admin.output(lambda out: out["kubeconfig"])
        return files

    def _with_secret(self, output: str) -> pulumi.ResourceOptions:
        return self._opts.merge(pulumi.ResourceOptions(additional_secret_outputs=[output]))

    def founder(
        self, members: Sequence[pulumi.Output[str]], server: pulumi.Output[str], nodes: Mapping[str, pulumi.Output[str]]
    ) -> pulumi.Output[str]:
        """Returns the founder's id, which is the first of the `members` that the very first run gave.

        The plugin refuses a run that would lose every member, or change `server`. The members' `nodes` are recorded so
        that a control plane which is deleted by hand can still be found in etcd.
        """
        # Save the keys before Founder. Otherwise a crash between the two looks like a cluster that lost its keys.
        if not self._recorded_founder:
            server = pulumi.Output.all(server, self._keys_saved, *members).apply(lambda known: str(known[0]))
        inputs = FounderInputs(
            members=[later(detached(member)) for member in members],
            server=later(detached(server)),
            nodes={machine: later(detached(node)) for machine, node in nodes.items()},
        )
        work = FounderWork(rolling=self._rolling, neverBooted=not self._is_initialised)
        is_recorded = self._recorded_founder is not None
        founder = PluginResource(FOUNDER, self._name, inputs, self._opts, work=work, never_replace=is_recorded)
        # The resource waits for every control plane. In a roll the first new one must boot before the last is created.
        if self._recorded_founder and self._rolling:
            return pulumi.Output.from_input(self._recorded_founder["machineId"])
        return founder.output(lambda out: out["machineId"])

    def note_first_boot(self, booted: pulumi.Input[bool]) -> None:
        """Records that the cluster exists as soon as the founder has booted.

        This is for clouds where a machine boots as it is created, which can be long before `founder` has all members.
        """
        inputs = FirstBootValues(booted=later(detached(pulumi.Output.from_input(booted))))
        PluginResource(FIRST_BOOT, self._name, inputs, self._opts)

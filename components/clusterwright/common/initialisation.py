"""What is decided once in a cluster's life: its keys, and the machine that runs `kubeadm init`."""

from collections.abc import Mapping, Sequence

import pulumi

from clusterwright.boot.pki import Pki
from clusterwright.common.ledger import Ledger
from clusterwright.engine.resources import CLUSTER_TYPE, PluginResource, detached, type_token
from clusterwright.engine.state import Recorded


class Initialisation:
    """Both outlive any one balancer or machine, so they depend on neither."""

    def __init__(
        self, name: str, cluster_name: str, opts: pulumi.ResourceOptions, ledger: Ledger, *, rolling: bool
    ) -> None:
        """`rolling` says that control planes are replaced in turn, each only once its successor has joined."""
        self._name, self._cluster_name, self._opts, self._ledger = name, cluster_name, opts, ledger
        self._recorded, self._rolling = ledger.recorded.get(type_token("Founder"), name), rolling
        self._keys_recorded = pulumi.Output.from_input("")
        self.kubeconfig: pulumi.Output[str] | None = None

    def pki(self, endpoint: pulumi.Output[str]) -> pulumi.Output[Pki]:
        """Everything in the cloud comes after the keys, so the engine deletes them only after the last machine."""
        recorded = self._ledger.recorded.get(type_token("Pki"), self._name)
        inputs: dict[str, object] = {"scope": self._ledger.scope, "inState": recorded is not None}
        pki = PluginResource("Pki", self._name, inputs, self._with_secret("files"), outputs=["files"])
        self._ledger.require(pki)
        files, self._keys_recorded = pki.output("files"), pki.id
        # A state of format 1 holds the kubeconfig beside the keys. Carrying it over keeps the output the same.
        earlier = {key: value for key, value in (recorded or {}).items() if key in ("server", "kubeconfig")}
        work = pulumi.Output.secret({"files": files, "earlier": earlier})
        inputs = {"cluster": self._cluster_name, "server": detached(endpoint), "work": work}
        admin = PluginResource("Kubeconfig", self._name, inputs, self._with_secret("kubeconfig"), ["kubeconfig"])
        self.kubeconfig = admin.output("kubeconfig")
        return files

    def _with_secret(self, output: str) -> pulumi.ResourceOptions:
        return self._opts.merge(pulumi.ResourceOptions(additional_secret_outputs=[output]))

    def founder(
        self, members: Sequence[pulumi.Output[str]], server: pulumi.Output[str], nodes: Mapping[str, pulumi.Output[str]]
    ) -> pulumi.Output[str]:
        """The first of the first `members` ever given. Refuses a run that loses them all, or moves `server`.

        Their `nodes` are recorded, so that one that is deleted by hand can be found in etcd. Call `pki` first.
        """
        # Its first record says that the cluster exists. Without the keys, it would say that they are lost.
        if not self._recorded:
            server = pulumi.Output.all(server, self._keys_recorded, *members).apply(lambda known: str(known[0]))
        inputs: dict[str, object] = {"members": [detached(member) for member in members], "server": detached(server)}
        inputs["nodes"] = {machine: detached(node) for machine, node in nodes.items()}
        inputs |= {"rolling": self._rolling, "inState": self._recorded is not None}
        founder = PluginResource("Founder", self._name, inputs, self._opts, outputs=["machineId"])
        # In a roll, the first new machine boots before the last exists.
        return (
            pulumi.Output.from_input(self._recorded["machineId"])
            if self._recorded and self._rolling
            else founder.output("machineId")
        )

    def note_first_boot(self, booted: pulumi.Input[bool]) -> None:
        """Where a machine boots as it is created, the cluster exists before `founder` has all of its members."""
        PluginResource("FirstBoot", self._name, {"booted": detached(pulumi.Output.from_input(booted))}, self._opts)


def refuse_lost_records(name: str, recorded: Recorded, *, initialised: bool) -> None:
    """The engine keeps a component for as long as any part of it, so its outputs outlast the records in question."""
    own = recorded.get(CLUSTER_TYPE, name) or {}
    # A run that skipped the last resource has stored the engine's placeholder for an unknown value.
    was_initialised = own.get("initialised") is True and own["scope"]["clusterId"] == recorded.cluster_id(name)
    if initialised and recorded.get(type_token("Pki"), name) is None:
        lost = "certificate authorities, and new ones would lock everyone out"
    elif was_initialised and all(recorded.get(type_token(kind), name) is None for kind in ("Founder", "FirstBoot")):
        lost = "record of its first control plane, so `up` would initialise a second cluster in its place"
    else:
        return
    raise pulumi.RunError(
        f"The state has lost this cluster's {lost}. Nothing was changed. If the cluster still runs, import an earlier "
        "state with `pulumi stack import`. If a destroy has removed part of it, finish that with `pulumi destroy`."
    )

"""What is decided once in a cluster's life: its keys, and the machine that runs `kubeadm init`."""

from collections.abc import Mapping, Sequence

import pulumi

from clusterwright.boot.pki import Pki
from clusterwright.recorded import Recorded
from clusterwright.resources import PluginResource, detached, type_token


class Founding:
    """Both outlive any one balancer or machine, so they depend on neither."""

    def __init__(
        self, name: str, cluster_name: str, opts: pulumi.ResourceOptions, recorded: Recorded, *, rolling: bool
    ) -> None:
        """`rolling` says that control planes are replaced in turn, each only once its successor has joined."""
        self._name, self._cluster_name, self._opts = name, cluster_name, opts
        self._recorded, self._rolling = recorded.get(type_token("Founder"), name), rolling
        self._keys_recorded = pulumi.Output.from_input("")
        self.kubeconfig: pulumi.Output[str] | None = None

    def pki(self, endpoint: pulumi.Output[str]) -> pulumi.Output[Pki]:
        secret = ["files", "kubeconfig"]
        inputs = {"cluster": self._cluster_name, "server": detached(endpoint)}
        opts = self._opts.merge(pulumi.ResourceOptions(additional_secret_outputs=secret))
        pki = PluginResource("Pki", self._name, inputs, opts, outputs=secret)
        self.kubeconfig, self._keys_recorded = pki.output("kubeconfig"), pki.id
        return pki.output("files")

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
        inputs |= {"rolling": True} if self._rolling else {}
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

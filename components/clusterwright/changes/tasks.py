"""What a phase can ask for: a task that the plugin does in the cluster, or a batch of machines."""

from collections.abc import Sequence
from dataclasses import dataclass

from clusterwright.changes.record import MachineInstance

Instances = Sequence[MachineInstance]


@dataclass(frozen=True)
class CheckApi:
    control_planes: Instances  # those that should be serving now


@dataclass(frozen=True)
class CheckVolumes:
    """Stops the run if one of the instances holds a claimed volume on its own disks."""

    instances: Instances


@dataclass(frozen=True)
class ConfigureKubeadm:
    """Writes the new version and flags into kubeadm's ConfigMap, where a joining control plane reads them."""


@dataclass(frozen=True)
class AwaitReady:
    machines: Sequence[str]
    replaced: Instances  # their old instances


@dataclass(frozen=True)
class Retire:
    """Drains the instances, takes them out of the balancer and etcd, terminates them, and deletes their nodes."""

    instances: Instances
    expendable: Instances  # Their etcd members may be removed out of turn, if they turn out to be dead.


@dataclass(frozen=True)
class RequireHealthyEtcd:
    """Comes before each new control plane, because no member can join etcd while another one is dead."""

    expendable: Instances


@dataclass(frozen=True)
class AwaitEveryNode:
    # The instances that the plan keeps. If the engine has replaced one anyway, as under `--replace`, it is retired.
    kept: Instances


Task = CheckApi | CheckVolumes | ConfigureKubeadm | AwaitReady | Retire | RequireHealthyEtcd | AwaitEveryNode


@dataclass(frozen=True)
class Batch:
    """Machines that the engine creates, rebuilds or removes together. `roll.py` puts the tasks around each batch."""

    machines: Sequence[str] = ()
    retire_before: Instances = ()  # these leave the cluster before the new instances are created
    retire_after: Instances = ()  # these leave once the new instances are Ready
    may_be_dead: bool = False  # the leaving instances may be broken, so their etcd members need not be healthy

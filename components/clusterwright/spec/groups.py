"""The control plane and the pools: counted in a cloud, and named on bare metal."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from clusterwright.spec.aws import Zones
from clusterwright.spec.base import Model
from clusterwright.spec.machine import Machine
from clusterwright.spec.metal import MetalMachine
from clusterwright.spec.node import LabelKey, LabelValue, NodeSettings, Taint
from clusterwright.spec.values import Distinct, KubernetesVersion, Name, Seconds, whole_number

CONTROL_PLANE = "control-plane"
MOST_MACHINES = 5000  # the largest cluster that Kubernetes supports
_MOST_CONTROL_PLANES = 9

M = TypeVar("M", bound=Machine)


def _odd(count: int) -> int:
    if count % 2 == 0:
        raise ValueError(
            f"must be odd, as {count} etcd members survive no more failures than {count - 1}; "
            f"use {count - 1} or {count + 1}"
        )
    return count


def _odd_many(hosts: tuple[str, ...]) -> tuple[str, ...]:
    if len(hosts) % 2 == 0 or len(hosts) > _MOST_CONTROL_PLANES:
        raise ValueError(f"must name an odd number of hosts, at most {_MOST_CONTROL_PLANES}, as each is an etcd member")
    return hosts


_Counter = Annotated[int, PlainValidator(whole_number(0, 10**14))]


class Rollout(Model):
    surge: Annotated[int | None, PlainValidator(whole_number(0, MOST_MACHINES))] = None
    """New machines beside the old in a roll: 1 unless set, and 0 on bare metal. With 0, the old go first."""
    drain_timeout: Seconds = 10 * 60
    """After this a stuck drain stops the run, and names the pod."""
    local_volumes: Literal["stop", "ignore"] = "stop"
    """`stop` keeps a machine whose own disks hold a claimed volume, and ends the run. `ignore` gives the data up."""


class Rolled(NodeSettings):
    rollout: Rollout = Field(default_factory=Rollout)
    """How machines are replaced. For the control plane, `surge` is at most 1."""
    replace: dict[Name, _Counter] = {}
    """A number by machine name. Raise it to replace that machine alone."""
    revision: _Counter = 0
    """Raise it to roll the whole group."""


class ControlPlane(Rolled, Generic[M]):
    refused = {"version": "the control plane runs kubernetes.version; set that instead"}

    count: Annotated[int, PlainValidator(whole_number(1, _MOST_CONTROL_PLANES)), AfterValidator(_odd)]
    """Odd, and at most 9."""
    machine: M = Field(default={}, validate_default=True)
    """The keys of `machineDefaults`, for this group."""


class Pool(Rolled, Generic[M]):
    count: Annotated[int, PlainValidator(whole_number(0, MOST_MACHINES))]
    """How many machines."""
    machine: M = Field(default={}, validate_default=True)
    """The keys of `machineDefaults`, for this group."""
    version: KubernetesVersion | None = None
    """Holds the pool back, by up to three minors. Unless set, `kubernetes.version`."""
    zones: Zones | None = None
    """On AWS only: some of `aws.zones`."""
    labels: dict[LabelKey, LabelValue] = {}
    """For its nodes."""
    taints: Annotated[tuple[Taint, ...], Distinct] = ()
    """Each as `key=value:Effect`."""


class NamedHosts(Model):
    hosts: Annotated[tuple[Name, ...], Distinct]
    """Names from `metal.hosts`. The first control plane founds the cluster."""
    count: Annotated[int, PlainValidator(whole_number(0, MOST_MACHINES))] = 0
    """On bare metal it is always the number of `hosts`, so leave it out."""

    @model_validator(mode="before")
    @classmethod
    def _count_hosts(cls, data: Any) -> Any:
        listed = isinstance(data, dict) and isinstance(data.get("hosts"), list | tuple)
        return {"count": len(data["hosts"])} | data if listed else data


class MetalControlPlane(NamedHosts, ControlPlane[MetalMachine]):
    hosts: Annotated[tuple[Name, ...], Distinct, AfterValidator(_odd_many)]


class MetalPool(NamedHosts, Pool[MetalMachine]):
    pass


def machine_name(group: str, index: int) -> str:
    return f"{group}-{index}"


def machine_names(name: str, group: ControlPlane[Any] | Pool[Any]) -> list[str]:
    return list(group.hosts) if isinstance(group, NamedHosts) else [machine_name(name, n) for n in range(group.count)]

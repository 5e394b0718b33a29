"""The machines and balancers that an emulator asks the hypervisor to run."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Machine:
    id: str  # when the id changes, the machine boots again with an empty disk
    name: str
    address: str
    user_data: str
    role: str = ""  # its IAM role, on AWS


@dataclass(frozen=True)
class Balancer:
    host: str  # a name, or a virtual IP
    port: int
    targets: list[tuple[str, int]] = field(default_factory=list)


@dataclass(frozen=True)
class Wanted:
    machines: list[Machine] = field(default_factory=list)
    balancers: list[Balancer] = field(default_factory=list)

"""The top of the spec, and the blocks that mean the same on every cloud."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Generic, Literal

from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny

from clusterwright.spec.addons import Addon, AddonName, ReleaseNumber, secrets_in
from clusterwright.spec.aws import Aws, AwsMachine, HostedZoneId
from clusterwright.spec.backup import Backup, BackupSetting
from clusterwright.spec.base import Model
from clusterwright.spec.download import Download, PathOrDownload, Sha256
from clusterwright.spec.flags import FlagName, Flags, FlagValue
from clusterwright.spec.groups import (
    CONTROL_PLANE,
    ControlPlane,
    M,
    MetalControlPlane,
    MetalPool,
    Pool,
    PowerVsControlPlane,
)
from clusterwright.spec.hardening import AuditSetting, EncryptionSetting
from clusterwright.spec.metal import Metal, MetalMachine, MetalVip
from clusterwright.spec.mounts import Mount
from clusterwright.spec.node import NodeSettings, SecretRef
from clusterwright.spec.powervs import BucketImage, PowerVs, PowerVsMachine, Vip
from clusterwright.spec.proxy import Proxy
from clusterwright.spec.values import (
    Cidr,
    Distinct,
    Flag,
    KubernetesVersion,
    Name,
    Seconds,
    ShownAsDuration,
    long_duration,
    matching,
    text,
    whole_number,
)


class CniRelease(Model):
    name: Literal["calico", "flannel"]
    """The CNI. It cannot change once the cluster exists."""
    version: ReleaseNumber
    """The CNI's version. Changing it upgrades the CNI."""
    sha256: Sha256 | None = None
    """The checksum of the manifest that its makers publish. Needed for a version that Clusterwright does not know."""


_Cni = str | CniRelease | Download


def _cni(value: Any) -> _Cni:
    if isinstance(value, CniRelease) or (isinstance(value, dict) and value.keys() & {"name", "version"}):
        return CniRelease.model_validate(value)
    if isinstance(value, dict | Download):
        return Download.model_validate(value)
    if value not in ("calico", "flannel", "none"):
        raise ValueError("must be calico, flannel, none, {name, version} or {url, sha256}")
    return str(value)


def _not_reserved(pool: str) -> str:
    if pool == CONTROL_PLANE:
        raise ValueError("this name is taken by the control plane's machines; choose another")
    return pool


PoolName = Annotated[Name, AfterValidator(_not_reserved)]


# The URL is written unquoted into apt's and dnf's configuration, so only safe characters are allowed.
_MirrorUrl = Annotated[
    str,
    PlainValidator(
        matching(
            r"https?://[A-Za-z0-9.:-]+(/[A-Za-z0-9._~%+:/-]*)?",
            "must be an http or https URL; give a login with `files`",
        )
    ),
    AfterValidator(lambda url: url.rstrip("/")),
]
_Registry = Annotated[
    str,
    PlainValidator(
        matching(r"\*|[a-z0-9][a-z0-9.-]*(:[0-9]+)?", 'must be a registry, such as docker.io, or "*" for all')
    ),
]


def _ends_before_core(url: str) -> str:
    if "/core:" in url:
        raise ValueError(f"must end before /core:, as the rest follows the version; write {url.partition('/core:')[0]}")
    return url


class Mirrors(Model):
    packages: Annotated[_MirrorUrl, AfterValidator(_ends_before_core)] = "https://pkgs.k8s.io"
    """The URL of a mirror of Kubernetes' package repositories."""
    images: dict[_Registry, _MirrorUrl] = {}
    """Maps each image registry to the URL of its mirror. The key `*` stands for all other registries."""


class Kubernetes(Model):
    version: KubernetesVersion
    """The Kubernetes version, 1.31.0 or later. Give all three parts, because YAML would read `1.30` as 1.3."""
    pod_cidr: Cidr = Field(default="192.168.0.0/16", validate_default=True)
    """The address range for pods. Each node takes a /24 of it."""
    service_cidr: Cidr = Field(default="10.96.0.0/12", validate_default=True)
    """The address range for Services. The pod, Service and machine ranges must not overlap."""
    wait_for_ready: Flag = True
    """Whether `up` waits for every node to be Ready. Waiting, like most changes, needs a route to the API."""
    ready_timeout: Seconds = 30 * 60
    """How long each wait for nodes to become Ready may take."""
    mirrors: Mirrors = Field(default_factory=Mirrors)
    """Mirrors from which machines download packages and container images."""
    cni: SerializeAsAny[Annotated[_Cni, PlainValidator(_cni, _Cni)]] = "calico"
    """`calico`, `flannel`, `{name, version}`, `{url, sha256}`, or `none`, with which nodes need only join."""
    manifests: tuple[PathOrDownload, ...] = ()
    """Manifests, each a project file or `{url, sha256}`. They are applied in order, and pruned, but not waited for."""
    pod_security: Literal["restricted", "baseline", "privileged"] = "baseline"
    """The Pod Security level that is enforced outside `kube-system`, unless a namespace's label sets another."""
    encryption: EncryptionSetting = True
    """Whether Secrets are encrypted in etcd. `{revision: 2}` rotates the key."""
    audit: AuditSetting = True
    """Whether API requests are logged in `/var/log/kubernetes/audit/`. A map switches it on with other settings."""
    profiling: Flag = False
    """Whether the API server, the controller manager and the scheduler serve their profiles."""
    certificate_lifetime: Annotated[int, long_duration("3m"), ShownAsDuration] = 365 * 86_400
    """How long a control plane's certificates last. It renews them itself when a third of that is left."""
    api_server_args: dict[FlagName, FlagValue] = {}
    """Extra flags for kube-apiserver, named without their leading dashes. A list repeats the flag."""
    controller_manager_args: dict[FlagName, FlagValue] = {}
    """Extra flags for kube-controller-manager, named without their leading dashes. A list repeats the flag."""
    scheduler_args: dict[FlagName, FlagValue] = {}
    """Extra flags for kube-scheduler, named without their leading dashes. A list repeats the flag."""
    etcd_args: dict[FlagName, FlagValue] = {}
    """Extra flags for etcd, named without their leading dashes. A list repeats the flag."""
    mounts: tuple[Mount, ...] = ()
    """Paths of the control planes to mount into their programs' pods. A flag that names one of `files` needs none."""
    proxy: Proxy | None = None
    """An HTTP proxy for everything that machines download or call outside the cluster."""

    def flags_by_component(self) -> dict[str, Flags]:
        """The keys are those of kubeadm's configuration."""
        return {
            "apiServer": self.api_server_args,
            "controllerManager": self.controller_manager_args,
            "scheduler": self.scheduler_args,
        }

    @property
    def cni_name(self) -> str:
        """Returns calico, flannel or none, or an empty text for a CNI that is given by its URL."""
        return self.cni if isinstance(self.cni, str) else self.cni.name if isinstance(self.cni, CniRelease) else ""

    def ranges(self) -> dict[str, str]:
        """Returns the pod and Service ranges, each under the name of the key that sets it."""
        return {"kubernetes.podCidr": str(self.pod_cidr), "kubernetes.serviceCidr": str(self.service_cidr)}


_DNS_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
HostName = Annotated[
    str,
    PlainValidator(
        matching(rf"(\*\.)?{_DNS_LABEL}(\.{_DNS_LABEL})*", "must be a lower-case DNS name or an IPv4 address")
    ),
]


def _no_wildcard(name: str) -> str:
    if name.startswith("*"):
        raise ValueError("must be the one name or address at which your balancer answers")
    return name


def _dns_name(value: Any) -> str:
    remedy = "must be a DNS name with its domain, such as api.prod.example.com"
    name = text(value).lower().removesuffix(".")
    return matching(rf"(?=.{{1,253}}$)({_DNS_LABEL}\.)+(?![0-9]+$){_DNS_LABEL}", remedy)(name)


class Dns(Model):
    refused = {"zoneId": "only on AWS can the cluster make the record; remove this key, and make it yourself"}

    name: Annotated[str, PlainValidator(_dns_name)]
    """Your own name for the API. The `endpoint` and `kubeconfig` outputs use it."""


class AwsDns(Dns):
    refused = {}

    zone_id: HostedZoneId = None
    """The Route 53 hosted zone in which the cluster makes the record. Without it, you make the record yourself."""


class Api(Model):
    refused = dict.fromkeys(
        ("vip", "host"),
        "on AWS the API is behind the cluster's own balancer; for your DNS name use dns",
    )

    internal: Flag = False
    """If true, the API's load balancer has no public address."""
    port: Annotated[int, PlainValidator(whole_number(1, 65535))] = 6443
    """The port on which the API's load balancer or virtual IP listens."""
    allowed_cidrs: Annotated[tuple[Cidr, ...], Distinct] | None = None
    """The ranges that may reach the API, besides the machines. Defaults to anywhere, or to the VPC if `internal`."""
    extra_names: tuple[HostName, ...] = ()
    """Extra names for the API server's certificate. You create the DNS records yourself."""
    dns: Dns | None = None
    """Your own DNS name for the API."""

    @property
    def own_names(self) -> list[str]:
        return [*([self.dns.name] if self.dns else []), *self.extra_names]


class AwsApi(Api):
    dns: AwsDns | None = None


class PowerVsApi(Api):
    refused = {"host": "on PowerVS the API is behind the cluster's balancer or vip; for your DNS name use dns"}

    vip: Vip | None = None
    """Serves the API at a virtual IP on a borrowed network. No VPC, transit gateway or load balancer is then built."""


class MetalApi(Api):
    refused = {}

    vip: MetalVip | None = None
    """Serves the API at a virtual IP, which kube-vip holds on one control plane at a time."""
    host: Annotated[HostName, AfterValidator(_no_wildcard)] | None = None
    """Your own load balancer, instead of `vip`. It must forward `api.port` to port 6443 of each control plane."""

    @property
    def endpoint_host(self) -> str:
        return str(self.vip.address if self.vip else self.host)


class Teardown(Model):
    timeout: Seconds = 30 * 60
    """How long destroy waits for leftover resources to be deleted."""
    volumes: Literal["keep", "delete"] = "keep"
    """What destroy does with data volumes that the cluster's controllers made. `delete` works only on AWS."""


class SlowTeardown(Teardown):
    timeout: Seconds = 90 * 60


class AwsDefaults(NodeSettings, AwsMachine):
    pass


class PowerVsDefaults(NodeSettings, PowerVsMachine):
    pass


class MetalDefaults(NodeSettings, MetalMachine):
    pass


class ClusterSpec(Model, Generic[M]):
    """The fields that every cloud's spec has. `parse_spec` returns one of the subclasses."""

    cloud: ClassVar[str]
    refused = {
        **dict.fromkeys(("rollout", "replace", "revision"), "belongs under controlPlane or a pool; move it there"),
        **dict.fromkeys(("aws", "powervs", "metal"), "a cluster is in one cloud; keep one of aws, powervs and metal"),
    }

    name: Name
    """The cluster's name, a DNS label. It is only for people to read: ownership depends on the cluster's random id."""
    protect: Flag = False
    """If true, `pulumi destroy` fails before it removes anything. Run `up` after changing it."""
    kubernetes: Kubernetes
    """The Kubernetes version, address ranges, add-ons and flags."""
    api: Api = Field(default_factory=Api)
    """How the Kubernetes API is reached."""
    machine_defaults: M = Field(default={}, validate_default=True)
    """Defaults for every group's `machine`, kubelet, files and commands. A group's own key wins."""
    control_plane: ControlPlane[M] | None = None
    """The control plane's machines. If this and `pools` are both left out, only the infrastructure is built."""
    pools: dict[PoolName, Pool[M]] = {}
    """The pools of workers, by name. On AWS and PowerVS, a pool's machines are called `NAME-0`, `NAME-1` and so on."""
    addons: dict[AddonName, Addon] = {}
    """What is installed in the cluster, by name. Removing an entry uninstalls it."""
    backup: BackupSetting = False
    """Snapshots of etcd, in an S3-compatible store. `false` turns them off."""
    teardown: Teardown = Field(default_factory=Teardown)
    """Settings for destroy. Run `up` after changing them, because destroy reads them from state, not from this file."""

    @property
    def backups(self) -> Backup | None:
        """The settings of the backups, if any are taken."""
        return self.backup if isinstance(self.backup, Backup) and self.control_plane else None

    @property
    def node_defaults(self) -> NodeSettings:
        """The part of `machineDefaults` that is about nodes. `with_node_defaults` hands it down to the groups."""
        return self.machine_defaults if isinstance(self.machine_defaults, NodeSettings) else NodeSettings()

    def groups(self) -> dict[str, ControlPlane[M] | Pool[M]]:
        """Returns the control plane and the pools, each under the group name that its machines carry."""
        return {**({CONTROL_PLANE: self.control_plane} if self.control_plane else {}), **self.pools}

    def machines_by_field(self) -> dict[str, M]:
        """Returns `machineDefaults` and each group's `machine` by field name, as written, without merging defaults."""
        own = {f"{group_field(name)}.machine": group.machine for name, group in self.groups().items()}
        return {"machineDefaults": self.machine_defaults, **own}

    def secret_references(self) -> Iterator[tuple[str, str]]:
        """Yields the name of each field that holds `{secret: key}`, with that key."""
        groups = {group_field(name): group for name, group in self.groups().items()}
        for field, settings in {"machineDefaults": self.node_defaults, **groups}.items():
            for index, file in enumerate(settings.files):
                if isinstance(file.content, SecretRef):
                    yield f"{field}.files[{index}].content", file.content.secret
        for name, addon in self.addons.items():
            yield from secrets_in(addon.values, f"addons.{name}.values")
        yield from self.backups.secret_references().items() if self.backups else ()


class AwsCluster(ClusterSpec[AwsMachine]):
    cloud = "aws"

    aws: Aws
    """Builds the cluster on AWS."""
    api: AwsApi = Field(default_factory=AwsApi)
    machine_defaults: AwsDefaults = Field(default={}, validate_default=True)
    backup: BackupSetting = Field(default=True, validate_default=True)


class PowerVsCluster(ClusterSpec[PowerVsMachine]):
    cloud = "powervs"

    powervs: PowerVs
    """Builds the cluster on IBM PowerVS. Most of this block cannot change once the cluster exists."""
    api: PowerVsApi = Field(default_factory=PowerVsApi)
    machine_defaults: PowerVsDefaults = Field(default={}, validate_default=True)
    control_plane: PowerVsControlPlane | None = None
    teardown: SlowTeardown = Field(default_factory=SlowTeardown)

    def secret_references(self) -> Iterator[tuple[str, str]]:
        yield from super().secret_references()
        fields = {"powervs.controllerApiKey": self.powervs.controller_api_key}
        for field, machine in self.machines_by_field().items():
            if isinstance(image := machine.image, BucketImage):
                fields |= {f"{field}.image.accessKey": image.access_key, f"{field}.image.secretKey": image.secret_key}
        yield from ((field, reference.secret) for field, reference in fields.items() if reference)


class MetalCluster(ClusterSpec[MetalMachine]):
    cloud = "metal"

    metal: Metal
    """Builds the cluster on hosts behind your Ironic."""
    api: MetalApi = Field(default_factory=MetalApi)
    machine_defaults: MetalDefaults = Field(default={}, validate_default=True)
    control_plane: MetalControlPlane | None = None
    pools: dict[PoolName, MetalPool] = {}  # type: ignore[assignment]  # safe, as it is read-only
    teardown: SlowTeardown = Field(default_factory=SlowTeardown)

    def secret_references(self) -> Iterator[tuple[str, str]]:
        yield from super().secret_references()
        logins = {"metal": self.metal.bmc} | {f"metal.hosts.{n}": h.bmc for n, h in self.metal.hosts.items() if h.bmc}
        yield from ((f"{field}.bmc.password", bmc.password.secret) for field, bmc in logins.items() if bmc.password)


Spec = AwsCluster | PowerVsCluster | MetalCluster


def group_field(group: str) -> str:
    return "controlPlane" if group == CONTROL_PLANE else f"pools.{group}"

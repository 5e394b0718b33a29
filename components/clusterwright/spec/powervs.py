"""The `powervs` block, and a machine on PowerVS."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, PlainValidator, Tag

from clusterwright.spec.base import Model
from clusterwright.spec.machine import BorrowedName, Machine, Reference
from clusterwright.spec.node import SecretRef
from clusterwright.spec.powervs_zones import NEAREST_VPC_REGION, VPC_REGIONS, closest_zone, region_of
from clusterwright.spec.values import (
    Address,
    Cidr,
    Distinct,
    Flag,
    ShownIfKnown,
    borrowed,
    matching,
    text,
    whole_number,
)

KEY_VARIABLES = ("IBMCLOUD_API_KEY", "IC_API_KEY")
_MOST_PROCESSORS = 240


def deployers_api_key() -> str | None:
    """Returns the deployer's IBM Cloud API key. It is read from the environment at each run, never from the spec."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in KEY_VARIABLES)), None)


def _zone(value: Any) -> str:
    if region_of(zone := text(value)) not in NEAREST_VPC_REGION:
        raise ValueError(f"must be a PowerVS zone such as {closest_zone(zone)}")
    return zone


def _vpc_region(value: Any) -> str:
    if value not in VPC_REGIONS:
        raise ValueError(f"must be a VPC region: {', '.join(VPC_REGIONS)}")
    return str(value)


def _processors(value: Any) -> float:
    try:
        count = float(str(value))
    except ValueError:
        count = 0
    if not 0.25 <= count <= _MOST_PROCESSORS or count % 0.25:
        raise ValueError(f"must be from 0.25 to {_MOST_PROCESSORS}, in steps of 0.25")
    return count


def _borrowed_if_named(*more_keys: str) -> Callable[[Any], str]:
    def choose(value: Any) -> str:
        has_reference = isinstance(value, dict) and value.keys() & {"id", "name", *more_keys}
        return "<borrowed>" if has_reference or isinstance(value, Reference) else "<owned>"

    return choose


def _not_with_a_reference(*keys: str) -> dict[str, str]:
    return dict.fromkeys(keys, "describes something to create, but id or name borrows one; remove one of the two")


VpcRegion = Annotated[str, PlainValidator(_vpc_region)]


class Dhcp(Model):
    cidr: Cidr = Field(default="172.20.0.0/24", validate_default=True)
    """The range of the machines' network. Its size is from /16 to /28."""
    dns_server: Address | None = None
    """The DNS server that machines are given. Defaults to 9.9.9.9, or to IBM's 161.26.0.10 if `snat` is false."""
    snat: Flag = True
    """Lets machines reach the internet through the DHCP server's VM."""


class OwnedNetwork(Model):
    dhcp: Dhcp = Field(default_factory=Dhcp)
    """Settings for the DHCP server and network that the cluster creates."""


class BorrowedNetwork(Reference):
    refused = _not_with_a_reference("dhcp")


class OwnedVpc(Model):
    region: VpcRegion | None = None
    """The VPC's region. Defaults to the VPC region nearest to `powervs.zone`, if that zone has one."""
    cidr: Cidr = Field(default="10.240.0.0/22", validate_default=True)
    """The range of the VPC to create. Each of the region's three zones gets a quarter of it."""


class BorrowedVpc(Reference):
    refused = _not_with_a_reference("cidr")

    region: VpcRegion | None = None
    """The VPC's region. Defaults to the VPC region nearest to `powervs.zone`, if that zone has one."""
    subnet_ids: Annotated[tuple[BorrowedName, ...], Distinct]
    """The subnets of the borrowed VPC in which to put the load balancers. Required with `id` or `name`."""


class Services(Model):
    ports: Annotated[tuple[Annotated[int, PlainValidator(whole_number(1, 65535))], ...], Distinct] = (80, 443)
    """The TCP ports on which Services of type LoadBalancer can be reached. Defaults to 80 and 443."""
    allowed_cidrs: Annotated[tuple[Cidr, ...], Distinct] | None = None
    """The ranges that may reach those ports. By default anyone may."""


class Vip(Model):
    address: Address
    """The virtual IP, which you must have reserved in the borrowed network."""
    public_address: Address | None = None
    """The public address that IBM maps to the virtual IP. It goes into the kubeconfig and the API's certificate."""


class PowerVs(Model):
    zone: Annotated[str, PlainValidator(_zone)]
    """The PowerVS zone, such as `wdc06`. It must have a Power Edge Router, unless you use `api.vip`."""
    resource_group: BorrowedName
    """The name or id of an existing resource group. `default` means the account's default group, whatever its name."""
    account_id: Annotated[
        Any, borrowed("[0-9a-f]{8,32}", "must be the id that `ibmcloud account show` prints, in quotes"), ShownIfKnown
    ] = None
    """The account's id. If set, even the first preview refuses a key of another account, as later runs always do."""
    workspace: Reference | None = None
    """A workspace to borrow, as `{id}` or `{name}`. Its resources must have CRNs. By default one is created."""
    network: Annotated[
        Annotated[OwnedNetwork, Tag("<owned>")] | Annotated[BorrowedNetwork, Tag("<borrowed>")],
        Discriminator(_borrowed_if_named()),
    ] = Field(default_factory=OwnedNetwork)
    """The machines' network. `{id}` or `{name}` borrows a DHCP or fixed-address network, along with its workspace."""
    vpc: Annotated[
        Annotated[OwnedVpc, Tag("<owned>")] | Annotated[BorrowedVpc, Tag("<borrowed>")],
        Discriminator(_borrowed_if_named("subnetIds")),
    ] = Field(default_factory=OwnedVpc)
    """The VPC for the load balancers. `{id}` or `{name}` borrows an existing VPC. By default one is created."""
    transit_gateway: Reference | None = None
    """A gateway to borrow, as `{id}` or `{name}`. By default one is created, global if the VPC is in another region."""
    controller_api_key: SecretRef | None = None
    """The API key for IBM's cloud controller, as `{secret: key}`. Services of type LoadBalancer need it."""
    services: Services = Field(default_factory=Services)
    """Who may reach the Services of type LoadBalancer. It needs `controllerApiKey`, and a VPC that the cluster owns."""

    @property
    def vpc_region(self) -> str:
        return self.vpc.region or NEAREST_VPC_REGION[region_of(self.zone)] or ""

    @property
    def borrows_workspace(self) -> bool:
        """Whether the workspace is borrowed. Borrowing a network also borrows the workspace that it is in."""
        return self.workspace is not None or isinstance(self.network, BorrowedNetwork)


class BucketImage(Model):
    """An image to import from Cloud Object Storage."""

    bucket: Annotated[
        str, PlainValidator(matching(r"[a-z0-9][a-z0-9.-]{2,62}(/\S+)?", "must be a bucket's name, then any /folder"))
    ]
    """The Cloud Object Storage bucket to import the image from, optionally followed by `/folder`."""
    region: Annotated[str, PlainValidator(matching("[a-z]{2}-[a-z]+", "must be the bucket's region, such as us-south"))]
    """The bucket's region."""
    object: Annotated[
        str,
        PlainValidator(
            matching(r"[ -~]+\.(ova|ova\.gz|tar|tar\.gz|tgz)", "must end in .ova, .ova.gz, .tar, .tar.gz or .tgz")
        ),
    ]
    """The name of the image's file in the bucket."""
    access_key: SecretRef | None = None
    """The access key of a private bucket, as `{secret: key}`."""
    secret_key: SecretRef | None = None
    """The secret key of a private bucket, as `{secret: key}`."""

    @property
    def source(self) -> str:
        return f"{self.region}/{self.bucket}/{self.object}"


class BorrowedImage(Reference):
    refused = _not_with_a_reference("bucket", "region", "object", "accessKey", "secretKey")


class PowerVsMachine(Machine):
    type: Annotated[str, PlainValidator(matching("[a-z][0-9]{3,4}", "must be a system type such as s1022"))] = "s1022"
    """The Power system type. Preview checks that the zone offers it."""
    image: (
        Annotated[
            Annotated[BucketImage, Tag("<owned>")] | Annotated[BorrowedImage, Tag("<borrowed>")],
            Discriminator(_borrowed_if_named()),
        ]
        | None
    ) = None
    """The image: imported once from a bucket, or borrowed by `{id}` or `{name}`. Required here or in each group."""
    processors: Annotated[float, PlainValidator(_processors)] = 0.25
    """The number of processors, in steps of 0.25. Dedicated processors need a whole number."""
    processor_type: Literal["shared", "capped", "dedicated"] = "shared"
    """How the machine's processors are shared with other machines."""
    memory_gib: Annotated[int, PlainValidator(whole_number(2, 65536)), Field(alias="memoryGiB")] = 4
    """The machine's memory in GiB, at least 2."""
    storage_tier: Literal["tier0", "tier1", "tier3", "tier5k"] = "tier3"
    """The storage tier of the boot disk."""

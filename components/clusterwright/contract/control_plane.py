"""The resources that hold a cluster's keys, and that record how its control plane began."""

from typing import NotRequired, TypedDict

from clusterwright.contract.backups import Condition, SourceKeys
from clusterwright.contract.base import FunctionType, NoWork, ResourceType
from clusterwright.contract.ownership import Scope


class PkiInputs(TypedDict):
    scope: Scope
    keyRevision: NotRequired[int]  # unless 0, the files must include this key for Secrets, which then stays for good
    backsUp: NotRequired[bool]  # likewise for the pair of keys that encrypts snapshots
    source: NotRequired[str]  # the id of the cluster whose keys were taken, in place of new ones


class PkiOutputs(PkiInputs):
    files: dict[str, str]  # as `Pki` in boot/pki.py describes them


class PkiWork(TypedDict, total=False):
    source: SourceKeys


PKI = ResourceType("Pki", PkiInputs, PkiOutputs, PkiWork)


class KubeconfigInputs(TypedDict):
    cluster: str
    server: str


class KubeconfigOutputs(KubeconfigInputs):
    kubeconfig: str


class EarlierKubeconfig(TypedDict, total=False):
    """Release 0.1.0 stored these two among the outputs of `Pki`."""

    server: str
    kubeconfig: str


class KubeconfigWork(TypedDict):
    files: dict[str, str]
    earlier: EarlierKubeconfig


KUBECONFIG = ResourceType("Kubeconfig", KubeconfigInputs, KubeconfigOutputs, KubeconfigWork)


class FirstBootValues(TypedDict):
    booted: bool


FIRST_BOOT = ResourceType("FirstBoot", FirstBootValues, FirstBootValues, NoWork)


class FounderInputs(TypedDict):
    members: list[str]  # the id of each control plane
    server: str
    nodes: dict[str, str]  # the node of each control plane, by machine name


class FounderOutputs(FounderInputs):
    machineId: str  # the machine that runs, or ran, `kubeadm init`


class FounderWork(TypedDict):
    rolling: bool  # this run replaces control planes one at a time, so it may replace all of them
    neverBooted: bool  # the recorded founder never got its payload, so another machine may take its place


FOUNDER = ResourceType("Founder", FounderInputs, FounderOutputs, FounderWork)


class ApiServers(TypedDict):
    """Says how to read the certificates that the API servers present."""

    kubeconfig: str
    nodes: dict[str, str]  # by machine name
    port: int


class ServedCertificates(TypedDict):
    expire: dict[str, str]  # the time, by machine name. A machine that could not be asked is left out


READ_CERTIFICATES = FunctionType("readCertificates", ApiServers, ServedCertificates)


class CertificatesInputs(TypedDict):
    controlPlanes: dict[str, str]  # by machine name, a text that changes whenever the machine is made again
    withoutRenewal: NotRequired[list[str]]  # those that are too old to renew their own
    lifetimeSeconds: NotRequired[int]


class CertificatesOutputs(CertificatesInputs):
    made: dict[str, str]  # the day on which each control plane was made
    # When the certificates that were last read expire. A machine that renews its own in time is left out, or this
    # would change with every renewal.
    served: NotRequired[dict[str, str]]
    authorityExpires: str
    condition: Condition


class CertificatesWork(TypedDict):
    authority: NotRequired[str]  # the CA's certificate. It is missing if this run failed to make or skipped the keys
    old: list[str]  # the control planes that existed before this run, and that it keeps
    servers: NotRequired[ApiServers]  # left out in a preview, and with `waitForReady: false`


CERTIFICATES = ResourceType("Certificates", CertificatesInputs, CertificatesOutputs, CertificatesWork)

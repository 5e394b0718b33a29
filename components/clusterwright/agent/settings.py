"""What the agent is told, and what it reports."""

from typing import TypedDict

NAME = "clusterwright-agent"
# The ConfigMap that holds a `request` and the `report`, the Lease, and the Secret with the store's key have this name.
BACKUPS = "clusterwright-backups"
# A snapshot can bring another cluster's agent along. This file comes from the machine, and names its real cluster.
CLUSTER_PROOF = "/etc/kubernetes/scheduler.conf"
ETCD_KEYS = "/etc/kubernetes/pki/etcd"
TOOLS = "/opt/clusterwright/bin"


class Location(TypedDict):
    endpoint: str
    region: str
    authority: str  # the endpoint's CA certificate, or empty if it has a public one
    bucket: str
    prefix: str  # empty, or ends in a slash


class Settings(TypedDict):
    id: str  # a digest of the rest
    cluster: str  # as kubeadm knows it
    clusterId: str
    location: Location
    usesRole: bool  # of its EC2 instance. Otherwise the store's key is in the Secret
    recipient: str  # the public key that snapshots are encrypted to
    everySeconds: int
    keepSeconds: int


class Request(TypedDict):
    id: str
    reason: str
    settings: str  # only an agent whose settings have this id may answer. If it is empty, any may


class Report(TypedDict, total=False):
    settings: str
    triedAt: float
    answered: str  # the id of the last request
    snapshot: str  # what the last try has stored, or empty
    failure: str  # why it stored nothing, or could not remove old snapshots


class Trouble(Exception):
    """Something that the user must hear of. The text gives the cause."""


def is_own_cluster(cluster: str, kubeconfig: str) -> bool:
    return cluster in kubeconfig.split()

"""Which issuers of service account tokens a cluster's API servers have, and what the roles of pods are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from clusterwright.contract.record import Value, Values
from clusterwright.layout.names import ROLE_NAME_LIMIT, bucket_name, bucket_url, cloud_name, iam_path, partition_of
from clusterwright.spec.aws import Aws

ISSUER_KEY = "aws.podIssuer"  # under which each control plane records its issuers
_SIGNED_KEY = f"{ISSUER_KEY}.signed"
# An issuer is a URL, or this word for the cluster's own bucket, whose URL is not known until the cluster has an id.
BUCKET = "bucket"
BUCKET_PURPOSE = "pod-issuer"
AUDIENCE = "sts.amazonaws.com"


@dataclass(frozen=True)
class Issuers:
    """The issuers that an API server has besides kubeadm's. That one is always accepted, and signs if no other does."""

    signer: str = ""
    accepted: tuple[str, ...] = ()  # sorted, and with the signer

    def as_urls(self, region: str, cluster_id: str) -> Self:
        signer, *accepted = (issuer_url(issuer, region, cluster_id) for issuer in (self.signer, *self.accepted))
        return type(self)(signer, tuple(dict.fromkeys(accepted)))

    def recorded(self) -> Values:
        return {ISSUER_KEY: {"signer": self.signer, "accepted": list(self.accepted)}} if self.accepted else {}

    @classmethod
    def of_record(cls, values: Values) -> Self:
        found = values.get(ISSUER_KEY)
        return cls(str(found["signer"]), _texts(found["accepted"])) if isinstance(found, Mapping) else cls()


@dataclass(frozen=True)
class PodIssuerLayout:
    published: str  # the issuer that AWS is to trust, or empty
    issuers: Issuers
    # Every issuer that has ever signed. Nothing shows when its last token has gone, so it stays accepted for good.
    signed: tuple[str, ...]

    def worked_out(self) -> Values:
        return {_SIGNED_KEY: list(self.signed)} if self.signed else {}


def published_issuer(aws: Aws) -> str:
    return (aws.pod_issuer and aws.pod_issuer.url) or (BUCKET if aws.pod_issuer or aws.pod_roles else "")


def lay_out_issuer(aws: Aws, recorded: Values) -> PodIssuerLayout:
    """`recorded` holds the cluster's values, if it has been initialised."""
    published = published_issuer(aws)
    signer = "" if aws.pod_issuer and aws.pod_issuer.accept_only else published
    signed = {*_texts(recorded.get(_SIGNED_KEY, ())), signer} - {""}
    accepted = tuple(sorted({*signed, published} - {""}))
    return PodIssuerLayout(published, Issuers(signer, accepted), tuple(sorted(signed)))


def issuer_url(issuer: str, region: str, cluster_id: str) -> str:
    return bucket_url(bucket_name(cluster_id, BUCKET_PURPOSE), region) if issuer == BUCKET else issuer


def provider_arn(url: str, region: str, account: str) -> str:
    return f"arn:{partition_of(region)}:iam::{account}:oidc-provider/{url.removeprefix('https://')}"


def role_name(cluster: str, role: str, cluster_id: str) -> str:
    return cloud_name(cluster_id, f"{cluster}-pod-role-{role}", ROLE_NAME_LIMIT)


def role_arn(name: str, region: str, account: str, cluster_id: str) -> str:
    return f"arn:{partition_of(region)}:iam::{account}:role{iam_path(region, cluster_id)}{name}"


def _texts(value: Value) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, Sequence) else ()

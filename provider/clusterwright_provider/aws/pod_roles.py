"""Finds at preview what in the account would stop a pod issuer or a pod's role."""

from collections.abc import Iterator

from clusterwright.aws import marks
from clusterwright.aws.contract import Findings, PodRolesArguments
from clusterwright.layout.pod_issuer import ISSUER_KEY
from clusterwright_provider.aws.api import AwsApi, aws_api, unless_gone
from clusterwright_provider.aws.oidc_providers import provider_at
from clusterwright_provider.aws.role_policies import missing_policies

_CLOSES_A_BUCKET = "RestrictPublicBuckets"
_REFUSES_A_POLICY = "BlockPublicPolicy"


def check_pod_roles(asked: PodRolesArguments) -> Findings:
    api = aws_api(asked["region"])
    reply = Findings(problems=list(missing_policies(api, asked["policyArns"])), warnings=[])
    if asked["url"]:
        reply["problems"] += _foreign_provider(api, asked["url"], asked["clusterId"])
    elif blocks := _blocks(api):
        cause = f"account {api.account} blocks public buckets ({', '.join(blocks)}), so STS cannot read the issuer"
        remedy = "turn that off in the account's S3 Block Public Access, or host the key yourself at podIssuer.url"
        if not asked["hasBucket"]:
            reply["problems"].append([ISSUER_KEY, f"{cause}; {remedy}"])
        elif _CLOSES_A_BUCKET in blocks:  # A refusal would forbid every other edit of the running cluster.
            reply["warnings"].append(f"{ISSUER_KEY}: {cause}, and pods get no role; {remedy}.")
    return reply


def _blocks(api: AwsApi) -> list[str]:
    found = unless_gone(lambda: [api.call("s3control", "get_public_access_block", AccountId=api.account)])
    settings = found[0]["PublicAccessBlockConfiguration"] if found else {}
    return [block for block in (_REFUSES_A_POLICY, _CLOSES_A_BUCKET) if settings.get(block)]


def _foreign_provider(api: AwsApi, url: str, cluster_id: str) -> Iterator[list[str]]:
    if (found := provider_at(api, url)) and not found.is_of(cluster_id):
        owner = f"cluster {other}" if (other := found.tags.get(marks.ID_TAG)) else "someone else"
        message = f"has the OIDC provider {found.arn} of {owner}, which is never changed"
        yield [f"{ISSUER_KEY}.url", f"{message}; add a path for this cluster to the URL, or delete that provider", url]

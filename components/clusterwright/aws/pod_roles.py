"""The issuer that AWS trusts for a cluster's pods, and a role for each of their service accounts."""

import json
from collections.abc import Iterator
from typing import Any

import pulumi
import pulumi_aws as aws

from clusterwright.aws import marks, policies
from clusterwright.aws.bucket import own_bucket
from clusterwright.aws.contract import (
    BUCKET,
    CHECK_POD_ROLES,
    OIDC_PROVIDER,
    OidcProviderValues,
    PodRolesArguments,
)
from clusterwright.aws.findings import reported
from clusterwright.aws.ledger import AwsLedger, output_of
from clusterwright.boot.pod_issuer import DISCOVERY, KEY_SET, issuer_documents
from clusterwright.engine.resources import call_plugin, later
from clusterwright.layout import pod_issuer
from clusterwright.layout.names import fit_label, iam_path
from clusterwright.spec import AwsCluster, Problem
from clusterwright.spec.pod_roles import PodRole
from clusterwright.spec.values import is_computed

_LONGEST_LABEL = 40


def account_problems(name: str, spec: AwsCluster, ledger: AwsLedger, parent: pulumi.Resource) -> Iterator[Problem]:
    """Asks AWS what would stop the issuer or a role, before the edit is recorded."""
    if not (issuer := pod_issuer.published_issuer(spec.aws)):
        return
    arguments = PodRolesArguments(
        region=ledger.region,
        clusterId=ledger.recorded.cluster_id(name) or "",
        url="" if issuer == pod_issuer.BUCKET else issuer,
        hasBucket=ledger.recorded.get(BUCKET, _issuer_name(name)) is not None,
        policyArns={
            f"aws.podRoles.{key}.policyArns[{index}]": arn
            for key, role in spec.aws.pod_roles.items()
            for index, arn in enumerate(role.policy_arns)
            if not is_computed(arn)
        },
    )
    yield from reported(call_plugin(CHECK_POD_ROLES, arguments), parent)


class PodRoles(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        spec: AwsCluster,
        public_key: pulumi.Output[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`public_key` is the PEM text of the key that signs service account tokens."""
        super().__init__("clusterwright:aws:PodRoles", name, None, opts)
        self._name, self._ledger, self._spec = name, ledger, spec
        issuer, region = pod_issuer.published_issuer(spec.aws), ledger.region
        self.url = ledger.cluster_id.apply(lambda cluster_id: pod_issuer.issuer_url(issuer, region, cluster_id))
        self.documents: pulumi.Output[dict[str, str]] = pulumi.Output.unsecret(
            pulumi.Output.all(self.url, public_key).apply(lambda known: issuer_documents(*known))
        )
        self._provider_arn = pulumi.Output.all(self.url, ledger.account).apply(
            lambda known: pod_issuer.provider_arn(known[0], region, known[1])
        )
        self._declare_issuer(issuer)
        self.arns = {key: self._declare_role(key, role) for key, role in spec.aws.pod_roles.items()}
        self.register_outputs({})

    def _declare_issuer(self, issuer: str) -> None:
        ledger, name, after = self._ledger, _issuer_name(self._name), list[pulumi.Resource]()
        if issuer == pod_issuer.BUCKET:
            # The provider must go first, because anyone can claim a deleted bucket's name, and publish keys in it.
            purpose, public = pod_issuer.BUCKET_PURPOSE, [DISCOVERY, KEY_SET]
            after.append(own_bucket(name, ledger, self, purpose=purpose, documents=self.documents, public=public))
        else:  # A provider's URL cannot change, so another URL is another resource.
            name += "-" + fit_label(issuer.removeprefix("https://"), _LONGEST_LABEL)
        values = OidcProviderValues(
            scope=later(ledger.scope),
            key=later(self._provider_arn),
            tags={marks.REGION_TAG: ledger.region},
            url=later(self.url),
            audiences=[pod_issuer.AUDIENCE],
        )
        ledger.own_in_plugin(OIDC_PROVIDER, name, self, values, after)

    def _declare_role(self, key: str, wanted: PodRole) -> pulumi.Output[str]:
        ledger, name = self._ledger, f"{self._name}-pod-role-{key}"
        subject = f"system:serviceaccount:{wanted.namespace}:{wanted.service_account}"
        role = ledger.own(
            aws.iam.Role,
            name,
            self,
            name=ledger.cluster_id.apply(lambda cluster_id: pod_issuer.role_name(self._spec.name, key, cluster_id)),
            path=ledger.cluster_id.apply(lambda cluster_id: iam_path(ledger.region, cluster_id)),
            assume_role_policy=self._provider_arn.apply(lambda arn: policies.trust_pods(arn, subject)),
            permissions_boundary=self._spec.aws.iam.permissions_boundary,
            force_detach_policies=True,
        )
        # Both are declared even when they are empty. If they came and went, a right that was granted by a create whose
        # reply was lost would outlive its removal from the spec.
        policy: Any = policies.NO_RIGHTS
        if wanted.policy and wanted.policy["Statement"]:
            policy = pulumi.Output.from_input(wanted.policy).apply(json.dumps)
        ledger.own(aws.iam.RolePolicy, name, self, name="clusterwright", role=role.name, policy=policy)
        attached = list(wanted.policy_arns)
        ledger.own(aws.iam.RolePolicyAttachmentsExclusive, name, self, role_name=role.name, policy_arns=attached)
        return output_of(role, "arn")


def _issuer_name(cluster: str) -> str:
    return f"{cluster}-pod-issuer"

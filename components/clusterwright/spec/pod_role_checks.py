"""Checks that pod roles fit each other, the cluster's version and the API server's flags."""

from clusterwright.spec.checks import Problems
from clusterwright.spec.cluster import AwsCluster
from clusterwright.spec.flag_rules import Rule, always, broken_rules, is_false, lists, other_than
from clusterwright.spec.problems import Problem
from clusterwright.spec.reserved_paths import PKI

# Pods get their role from a MutatingAdmissionPolicy. It is a beta, and off by default, until it is stable.
FEATURE, FEATURE_GROUP = "MutatingAdmissionPolicy", "admissionregistration.k8s.io"
BETA_MINOR, STABLE_MINOR = 34, 36
_FLAGS = "kubernetes.apiServerArgs"


def feature_api(minor: int) -> str:
    return f"{FEATURE_GROUP}/{'v1' if minor >= STABLE_MINOR else 'v1beta1'}"


def switches(flag: str) -> dict[str, str]:
    """Reads the value of `feature-gates` or `runtime-config`."""
    pairs = (item.partition("=") for item in flag.split(",") if item.strip())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _issuer_has_a_cluster(spec: AwsCluster) -> Problems:
    if spec.control_plane is None and (spec.aws.pod_roles or spec.aws.pod_issuer):
        field = "aws.podRoles" if spec.aws.pod_roles else "aws.podIssuer"
        yield Problem(field, "there is no cluster whose pods could use it; add controlPlane, or remove this key")


def _issuer_signs(spec: AwsCluster) -> Problems:
    if spec.aws.pod_roles and spec.aws.pod_issuer and spec.aws.pod_issuer.accept_only:
        remedy = "run `up` with this key and no roles, and then put the roles in its place"
        yield Problem("aws.podIssuer.acceptOnly", f"signs no token that aws.podRoles could use; {remedy}", True)


def _version_has_the_feature(spec: AwsCluster) -> Problems:
    if spec.aws.pod_roles and (version := spec.kubernetes.version).minor < BETA_MINOR:
        message = f"is too old for aws.podRoles, which need its {FEATURE}; use 1.{BETA_MINOR}.0 or later"
        yield Problem("kubernetes.version", message, str(version))


def _one_role_for_an_account(spec: AwsCluster) -> Problems:
    first: dict[tuple[str, str], str] = {}
    for name, role in spec.aws.pod_roles.items():
        if (other := first.setdefault((role.namespace, role.service_account), name)) != name:
            message = f"has the role {other} already, and a pod can have only one; merge their policies"
            yield Problem(f"aws.podRoles.{name}.serviceAccount", message, role.service_account)


def _flags_leave_the_feature_on(spec: AwsCluster) -> Problems:
    def turning_off(flag: str, name: str) -> Rule:
        return Rule(flag, lambda value: is_false(switches(value).get(name, "")), harm, f"take {name} out", True)

    harm = "turns off what gives pods their aws.podRoles"
    rules = [
        turning_off("feature-gates", FEATURE),
        turning_off("runtime-config", feature_api(spec.kubernetes.version.minor)),
        Rule("disable-admission-plugins", lists(FEATURE), harm, f"take {FEATURE} off the list", is_fatal=True),
    ]
    yield from broken_rules(_FLAGS, spec.kubernetes.api_server_args, rules) if spec.aws.pod_roles else ()


def _flags_keep_the_published_key(spec: AwsCluster) -> Problems:
    harm = "signs tokens with another key than the one that the pods' issuer publishes"
    rules = [
        Rule("service-account-signing-key-file", other_than(f"{PKI}/sa.key"), harm, is_fatal=True),
        Rule("service-account-signing-endpoint", always, harm, is_fatal=True),
    ]
    if spec.aws.pod_roles or spec.aws.pod_issuer:
        yield from broken_rules(_FLAGS, spec.kubernetes.api_server_args, rules)


POD_ROLE_CHECKS = (
    _issuer_has_a_cluster,
    _issuer_signs,
    _version_has_the_feature,
    _one_role_for_an_account,
    _flags_leave_the_feature_on,
    _flags_keep_the_published_key,
)

"""What the spec accepts as a pod role, and which edits of a running cluster are refused or roll it."""

import re

import pytest
import yaml

from clusterwright.addons.addon import Facts
from clusterwright.addons.content import offline_objects
from clusterwright.boot.cloud_config import ClusterBoot, node_config
from clusterwright.boot.kubeadm import Node
from clusterwright.boot.pod_issuer import with_issuers
from clusterwright.clouds.plan import make_plan
from clusterwright.layout.names import new_cluster_id
from clusterwright.layout.pod_issuer import BUCKET, Issuers, issuer_url
from clusterwright.spec import SpecError, parse_spec
from tests.support.addons import config_map, write_objects
from tests.support.boot import BOOT, KEYS
from tests.support.payloads import files_of
from tests.support.planned import Stack
from tests.support.pod_roles import ACCEPTING, NEITHER, OWN_URL, ROLE, ROLES
from tests.support.policies import policy, statement
from tests.support.project import REPOSITORY
from tests.support.specs import merged, spec

CONTROL_PLANES = [f"control-plane-{index}" for index in range(3)]
BETA = "admissionregistration.k8s.io/v1beta1"


def role(**keys):
    return {"aws": {"podRoles": {"uploads": ROLE | keys}}}


def flags(given):
    return {"kubernetes": {"apiServerArgs": given}}


def version(text):
    return {"kubernetes": {"version": text}}


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (role(serviceAccount="*"), 'aws.podRoles.uploads.serviceAccount = "*": must be one service account'),
        (role(policyArns=["ReadOnly"]), 'policyArns[0] = "ReadOnly": must be the ARN of an IAM policy'),
        (role(policy="{}"), "must be a policy as a map"),
        (role(policy={"Version": "2008-10-17", "Statement": []}), 'its Version must be "2012-10-17"'),
        (role(policy=policy(statement("s3:*", Principal="*"))), "number 1 has Principal"),
        (role(policy=policy(statement("s3:*", effect="allow"))), "write Allow or Deny"),
        (role(policy=policy(statement([]))), "needs either Action or NotAction"),
        (role(policy=policy(statement("s3:*", "uploads"))), "has uploads in its Resource"),
        (role(policy=policy(statement(["s3:GetObject"] * 700))), "IAM allows 10240"),
        ({"aws": {"podRoles": {"twin": ROLE}}}, "has the role uploads already"),
        ({"aws": {"podIssuer": {"url": "http://oidc.example.com"}}}, "must be an https URL"),
        ({"aws": {"podIssuer": {"url": "https://oidc.example.com/d\u00e9v"}}}, "must be an https URL"),
        ({"aws": {"podIssuer": {"url": issuer_url(BUCKET, "us-west-2", new_cluster_id())}}}, "leave url out"),
        ({"aws": {"podIssuer": {"acceptOnly": True}}}, "signs no token that aws.podRoles could use"),
        ({"controlPlane": None}, "aws.podRoles: there is no cluster"),
        (version("1.33.4"), 'kubernetes.version = "1.33.4": is too old for aws.podRoles'),
        (flags({"feature_gates": "A=true, MutatingAdmissionPolicy=false"}), "turns off what gives pods"),
        (flags({"runtime-config": f"{BETA}=false"}), "turns off what gives pods"),
        (flags({"disable-admission-plugins": "MutatingAdmissionPolicy"}), "turns off what gives pods"),
        (flags({"service-account-signing-endpoint": "@signer"}), "signs tokens with another key"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(edit, words):
    with pytest.raises(SpecError, match=re.escape(words)):
        parse_spec(merged(spec(**role()), edit))


def test_the_manuals_example_makes_a_plan_even_with_an_output_in_its_policy(tmp_path):
    class Output:
        def apply(self):
            raise AssertionError("A plan must not wait for an Output.")

    text = (REPOSITORY / "docs" / "pod-roles.md").read_text().split("```")[1].removeprefix("yaml")
    example = yaml.safe_load(text)["config"]["clusterwright:cluster"]
    example["aws"]["podRoles"]["uploads"]["policy"]["Statement"].append(statement("sqs:*", [Output()]))
    assert "aws.podRoles" in make_plan(parse_spec(example), tmp_path).addons.edited


def test_a_running_cluster_takes_two_edits_that_each_roll_only_the_control_planes():
    stack = Stack(spec(3, 1))
    with pytest.raises(SpecError, match=r"aws.podRoles: .* control-plane-2 would refuse .*`podIssuer: \{acceptOnly"):
        stack.plan(ROLES)
    for edit, addons in (ACCEPTING, []), (ROLES, ["aws.podRoles"]):
        plan = stack.up(edit)
        assert (list(plan.changes.rolled), plan.addons.edited, stack.is_settled()) == (CONTROL_PLANES, addons, True)
    plan = stack.up({"aws": {"podRoles": {"second": ROLE | {"namespace": "other"}}}})
    assert (plan.changes.rolled, plan.addons.edited) == ({}, ["aws.podRoles"])


def test_the_second_edit_waits_until_the_first_has_reached_every_control_plane():
    stack = Stack(spec(3))
    stack.up(ACCEPTING, fails_at=3)  # Every successor exists, and the last old machine still serves.
    with pytest.raises(SpecError, match="issuer that control-plane-2 would refuse"):
        stack.plan(ROLES)
    stack.up(ACCEPTING)
    stack.up(ROLES)


def test_a_first_edit_that_touched_no_machine_can_be_undone():
    stack = Stack(spec(3))
    stack.up(ACCEPTING, fails_at=0)
    assert stack.plan(NEITHER).changes.rolled == {}


def test_an_issuer_that_has_signed_stays_accepted():
    stack = Stack(spec(**role()))
    kept = stack.up({"aws": {"podRoles": None, "podIssuer": {}}})
    assert (kept.changes.rolled, list(kept.addons.removed)) == ({}, ["aws.podRoles"])
    dropped = stack.up(NEITHER)
    assert (list(dropped.changes.rolled), dropped.layout.pod_issuer.published) == (["control-plane-0"], "")
    assert stack.is_settled()
    assert stack.plan().layout.pod_issuer.issuers == Issuers("", (BUCKET,))
    assert stack.up(ROLES).layout.pod_issuer.issuers == Issuers(BUCKET, (BUCKET,))


def test_another_url_must_be_accepted_first():
    stack, moved = Stack(spec(**role())), {"aws": {"podIssuer": {"url": OWN_URL}}}
    with pytest.raises(SpecError, match=re.escape(f"podIssuer: {{url: {OWN_URL}, acceptOnly: true}}")):
        stack.plan(moved)
    stack.up(ACCEPTING)
    plan = stack.up(merged(role(), {"aws": {"podIssuer": {"acceptOnly": False}}}))
    assert plan.layout.pod_issuer.issuers == Issuers(OWN_URL, (BUCKET, OWN_URL))


@pytest.mark.parametrize("flag", ["service-account-issuer", "api-audiences"])
def test_a_flag_that_would_void_the_tokens_is_refused_only_beside_a_pod_issuer(flag):
    edit = flags({flag: "https://other.example.com"})
    assert Stack(spec()).plan(edit).changes.rolled
    for stack, more in (Stack(spec()), ACCEPTING), (Stack(spec(**role())), {}):
        with pytest.raises(SpecError, match=f"apiServerArgs.{flag}: .* would refuse the tokens that pods hold"):
            stack.plan(edit | more)


def boot_of(plan):
    boot = ClusterBoot(plan.layout.spec, KEYS, ["api.invalid"], Facts(), plan.addons.wanted, {})
    return with_issuers(boot, plan.layout.pod_issuer.issuers.as_urls("us-west-2", Facts().cluster_id))


def test_an_issuer_that_the_users_own_flag_has_set_needs_no_first_edit_and_is_not_given_twice():
    stack = Stack(spec(**flags({"service-account-issuer": OWN_URL})))
    assert boot_of(stack.plan(merged(role(), {"aws": {"podIssuer": {"url": OWN_URL}}}))).patches == {}


def test_the_feature_is_switched_on_beside_the_users_own_until_it_is_stable():
    own = {"feature_gates": "Other=true", "runtime-config": "api/beta=false"}
    on = {"feature_gates": "Other=true,MutatingAdmissionPolicy=true", "runtime-config": f"api/beta=false,{BETA}=true"}
    stack = Stack(spec(**flags(own), **role()))
    for text, wanted, api in ("1.35.1", on, BETA), ("1.36.0", own, "admissionregistration.k8s.io/v1"):
        plan = stack.up(version(text))
        assert boot_of(plan).spec.kubernetes.api_server_args == wanted
        assert {item["apiVersion"] for item in offline_objects(plan.addons.wanted["aws.podRoles"])} == {api}
        assert ("aws.podRoles" in plan.addons.edited) == (api != BETA)
    old = Stack(spec(**version("1.33.4"))).plan(ACCEPTING)
    assert boot_of(old).spec.kubernetes.api_server_args == {}


def test_without_a_route_to_the_api_the_first_control_plane_applies_the_policy_before_the_manifests(tmp_path):
    write_objects(tmp_path / "app.yaml", config_map("app"))
    plan = make_plan(parse_spec(spec(1, 1, kubernetes={"manifests": ["app.yaml"]}, backup=False, **role())), tmp_path)
    first, worker = (
        files_of(node_config(boot_of(plan), group, Node("node"), founder=group.is_control_plane))
        for group in plan.layout.groups.values()
    )
    policies, pause, manifests = (line.split()[1] for line in first[f"{BOOT}/add-ons.sh"].splitlines()[-3:])
    assert ("MutatingAdmissionPolicy" in first[policies], pause, "ConfigMap" in first[manifests]) == (True, "3", True)
    assert "+json.json" not in str(worker) and '"patches"' not in str(worker)

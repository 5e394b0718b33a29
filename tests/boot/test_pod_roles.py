"""Pods get their role from the sandbox's STS, in a new cluster and after two edits of a running one."""

import json
import re

import pytest

from clusterwright.addons.pod_roles import TOKEN_FOLDER
from tests.support.booted import BOOTS
from tests.support.pod_roles import ACCEPTING, NEITHER, ROLE
from tests.support.policies import policy, statement
from tests.support.project import wait_until

pytestmark = [*BOOTS, pytest.mark.slow, pytest.mark.parametrize("cloud", ["aws"])]
MAY_UPLOAD = policy(statement("s3:PutObject", "arn:aws:s3:::uploads/*"))
ROLES = {"aws": {"podIssuer": None, "podRoles": {"uploads": ROLE | {"policy": MAY_UPLOAD}}}}
# It makes the call that an SDK makes, from the same variables.
ASSUME = (
    'curl -sS "$AWS_ENDPOINT_URL" -d Action=AssumeRoleWithWebIdentity -d Version=2011-06-15 -d RoleSessionName=pod '
    '--data-urlencode "RoleArn=$AWS_ROLE_ARN" --data-urlencode "WebIdentityToken@$AWS_WEB_IDENTITY_TOKEN_FILE"'
)
PUT = (
    'curl -fsS --aws-sigv4 "aws:amz:$AWS_REGION:s3" --user {}:secret -X PUT -H "Content-Type: text/plain" -d hello '
    '"$AWS_ENDPOINT_URL/uploads/a"'
)
ASK_THE_API = (
    "cd /var/run/secrets/kubernetes.io/serviceaccount; "
    'curl -fsS -m 5 --cacert ca.crt -H "Authorization: Bearer $(cat token)" "https://$KUBERNETES_SERVICE_HOST/api"'
)


def start_pod(cluster, name, account):
    container = {"name": "main", "image": "sandbox.invalid/toolbox:1", "command": ["sleep", "infinity"]}
    # With two users and no fsGroup, the kubelet leaves the token to root, and only its mode lets the others read it.
    reads = ["sh", "-c", f"[ ! -d {TOKEN_FOLDER} ] || cat {TOKEN_FOLDER}/token >/dev/null"]
    pod = {
        "serviceAccountName": account,
        "initContainers": [{**container, "name": "first", "command": reads, "securityContext": {"runAsUser": 1001}}],
        "containers": [{**container, "securityContext": {"runAsUser": 1000}}],
        "terminationGracePeriodSeconds": 1,
    }
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"}, "spec": pod})
    assert cluster.kubectl("wait", "-n=shop", f"pod/{name}", "--for=condition=Ready", "--timeout=3m")


def run_in(cluster, pod, script):
    return wait_until(lambda: cluster.kubectl("exec", "-n=shop", pod, "--", "sh", "-c", f"{script} && echo"), 90)


def is_valid(cluster, token):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    reply = wait_until(lambda: cluster.kubectl("create", "-f=-", "-o=json", typed=json.dumps(review)), 60)
    return json.loads(reply)["status"].get("authenticated")


def make_accounts(cluster):
    assert cluster.kubectl("create", "namespace", "shop")
    for name in ("web", "other"):
        assert cluster.kubectl("create", "serviceaccount", "-n=shop", name)


def assert_only_the_named_account_gets_the_role(account, project, cluster):
    arn = project.outputs()["podRoles"]["uploads"]
    start_pod(cluster, "web", "web")
    assert run_in(cluster, "web", "printenv AWS_ROLE_ARN").strip() == arn
    (key,) = re.findall("<AccessKeyId>(.*?)<", run_in(cluster, "web", ASSUME))
    run_in(cluster, "web", PUT.format(key))
    assert [call["role"] for call in account.calls() if call["operation"] == "PutObject"][-1] == arn
    assert account.s3.get_object(Bucket="uploads", Key="a")["Body"].read() == b"hello"
    account.s3.delete_object(Bucket="uploads", Key="a")

    start_pod(cluster, "other", "other")
    assert "AWS_ROLE_ARN" not in run_in(cluster, "other", "env")
    others = cluster.kubectl("create", "token", "-n=shop", "other", "--audience=sts.amazonaws.com").strip()
    own_setup = f"echo {others} >/dev/shm/token; AWS_ROLE_ARN={arn} AWS_WEB_IDENTITY_TOKEN_FILE=/dev/shm/token; "
    assert "<Code>AccessDenied</Code>" in run_in(cluster, "other", own_setup + ASSUME)


def test_a_new_cluster_has_its_roles_after_one_up(account, project, cluster):
    account.bucket("uploads")
    cluster.edit(**ROLES).up()
    make_accounts(cluster)
    assert_only_the_named_account_gets_the_role(account, project, cluster)


def test_two_edits_give_the_named_account_its_role_and_leave_every_token_valid(account, project, cluster):
    account.bucket("uploads")
    before = account.inventory()
    cluster.edit(backup=False).up()
    make_accounts(cluster)
    start_pod(cluster, "early", "web")
    first_token = cluster.kubectl("create", "token", "-n=shop", "web").strip()

    assert "First finish an `up` with `podIssuer: {acceptOnly: true}`" in cluster.edit(**ROLES).preview(fails=True)
    cluster.edit(**ACCEPTING).up()
    assert is_valid(cluster, first_token)
    cluster.edit(**ROLES).up()
    cluster.assert_whole()
    assert is_valid(cluster, first_token)
    assert "APIVersions" in run_in(cluster, "early", ASK_THE_API)
    assert_only_the_named_account_gets_the_role(account, project, cluster)

    signed_token = cluster.kubectl("create", "token", "-n=shop", "web").strip()
    cluster.edit(**NEITHER).up()
    assert is_valid(cluster, signed_token)
    assert cluster.get("mutatingadmissionpolicies")["items"] == []
    assert all(account.inventory().get(kind) == before.get(kind) for kind in ("bucket", "oidc-provider"))
    project.destroy()
    assert account.inventory() == before

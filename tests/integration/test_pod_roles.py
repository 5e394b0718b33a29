"""Pod roles against a real API server, whose flags the real kubeadm works out from a control plane's payload."""

import json
import os
import subprocess
from contextlib import closing

import jwt
import pytest
import yaml

from clusterwright.addons.addon import Facts
from clusterwright.boot import kubeadm as configuration
from clusterwright.boot.cloud_config import ClusterBoot, node_config
from clusterwright.boot.pki import admin_kubeconfig, new_encryption_key, new_pki
from clusterwright.boot.pod_issuer import KEY_SET, KUBEADMS_ISSUER, issuer_documents, with_issuers
from clusterwright.layout.pod_issuer import BUCKET, issuer_url
from tests.integration.rig import kubeadm
from tests.integration.rig.api_server import ApiServer
from tests.integration.rig.loopback import ADDRESS
from tests.support import checkers
from tests.support.addon_runs import AddonStack
from tests.support.addons import write_objects
from tests.support.payloads import files_of
from tests.support.planned import Stack
from tests.support.pod_roles import ACCEPTING, NEITHER, ROLE, ROLES
from tests.support.specs import merged, spec

PKI = new_pki()
URL = issuer_url(BUCKET, "us-west-2", Facts().cluster_id)
FOLDER, VOLUME = "/var/run/secrets/clusterwright-aws", "clusterwright-aws-token"
ZEROS = "0" * 12  # the account and the cluster's id, in a plan
OURS = {
    "AWS_ROLE_ARN": f"arn:aws:iam::{ZEROS}:role/clusterwright/us-west-2/{ZEROS}/cw-dev-pod-role-uploads-{ZEROS}",
    "AWS_WEB_IDENTITY_TOKEN_FILE": f"{FOLDER}/token",
    "AWS_STS_REGIONAL_ENDPOINTS": "regional",
    "AWS_REGION": "us-west-2",
    "AWS_DEFAULT_REGION": "us-west-2",
}
PODS, ACCOUNTS = (f"/api/v1/namespaces/shop/{kind}" for kind in ("pods", "serviceaccounts"))


def flags_of(plan, folder):
    """Returns the flags that this feature decides, in the order in which kubeadm gives them to the API server."""
    layout, keys = plan.layout, {**PKI, "secretbox-1": new_encryption_key()}
    boot = ClusterBoot(layout.spec, keys, ["api.invalid"], Facts(), {}, {})
    boot = with_issuers(boot, layout.pod_issuer.issuers.as_urls("us-west-2", Facts().cluster_id))
    node = configuration.Node("node", "10.0.0.5")
    (folder / "patches").mkdir(parents=True)
    for path, text in files_of(node_config(boot, layout.groups["control-plane"], node, founder=True)).items():
        if path.startswith(configuration.PATCHES) or path.endswith("/kubeadm.yaml"):
            local = text.replace(configuration.PATCHES, str(folder / "patches"))
            (folder / path.removeprefix(f"{configuration.BOOT_FOLDER}/")).write_text(local)
    command = ["init", "phase", "control-plane", "apiserver", "--dry-run", "--config", folder / "kubeadm.yaml"]
    environment = {**os.environ, "KUBEADM_INIT_DRYRUN_DIR": str(folder)}
    subprocess.run([*checkers.kubeadm(), *command], env=environment, check=True, timeout=120)
    (manifest,) = folder.rglob("kube-apiserver.yaml")
    program, *flags = yaml.safe_load(manifest.read_text())["spec"]["containers"][0]["command"]
    assert program == "kube-apiserver"
    return [flag for flag in flags if flag.startswith(("--service-account-issuer", "--feature-g", "--runtime-c"))]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    own = {"kubernetes": {"apiServerArgs": {"feature-gates": "AnonymousAuthConfigurableEndpoints=true"}}}
    flags = flags_of(Stack(merged(spec(**own), ROLES)).plan(), tmp_path_factory.mktemp("kubeadm"))
    with closing(ApiServer(tmp_path_factory.mktemp("api"))) as server:
        server.start(PKI, flags)
        kubeadm.initialise(server, "{kind: ClusterConfiguration, kubernetesVersion: v1.34.3}")
        server.create("/api/v1/namespaces", "shop", {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}})
        server.create(ACCOUNTS, "web")
        yield server


def pod(account="web", **more):
    return {"serviceAccountName": account, "containers": [{"name": "main", "image": "main"}], **more}


def variables(container):
    return [(entry["name"], entry.get("value")) for entry in container.get("env", ())]


def test_new_pods_of_the_account_get_the_role_until_it_is_removed(api, tmp_path):
    kubeconfig = admin_kubeconfig(PKI, "dev", f"https://{ADDRESS}:{api.port}")
    write_objects(
        tmp_path / "app.yaml", {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": pod()}
    )
    app = {"addons": {"app": {"manifest": "app.yaml", "namespace": "shop", "wait": False}}}
    stack = AddonStack(tmp_path, kubeconfig, merged(spec(**app), ROLES))
    assert variables(api.get(f"{PODS}/app")["spec"]["containers"][0]) == list(OURS.items())

    own = [("AWS_DEFAULT_REGION", "eu-west-1"), ("AWS_ROLE_ARN", "mine"), ("TWICE", "1"), ("TWICE", "2")]
    field = {"name": "NODE", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}}}
    mount = {"name": "settings", "mountPath": "/settings"}
    env = [*({"name": name, "value": value} for name, value in own), field]
    busy = pod(
        initContainers=[{"name": "first", "image": "first"}],
        containers=[
            {"name": "plain", "image": "a"},
            {"name": "own", "image": "a", "env": env, "volumeMounts": [mount]},
        ],
        volumes=[{"name": "settings", "configMap": {"name": "settings", "defaultMode": 0o400}}],
    )
    made = api.create(PODS, "busy", spec=busy)["spec"]
    (first,), (plain, theirs) = made["initContainers"], made["containers"]
    assert variables(first) == variables(plain) == list(OURS.items())
    assert variables(theirs) == [*list(OURS.items())[1:3], *own, ("NODE", None)]
    assert theirs["env"][-1] == field
    ours = {"name": VOLUME, "mountPath": FOLDER, "readOnly": True}
    assert [each["volumeMounts"] for each in (first, plain, theirs)] == [[ours], [ours], [mount, ours]]
    token = {"serviceAccountToken": {"audience": "sts.amazonaws.com", "expirationSeconds": 3600, "path": "token"}}
    projected = {"name": VOLUME, "projected": {"defaultMode": 0o644, "sources": [token]}}
    assert made["volumes"] == [*busy["volumes"], projected]
    assert api.create(PODS, "again", spec=made)["spec"] == made

    assert "volumes" not in api.create(PODS, "other-account", spec=pod("admin"))["spec"]
    assert "volumes" not in api.create(kubeadm.PODS, "other-namespace", spec=pod())["spec"]

    assert stack.deploy({"aws": {"podRoles": {"uploads": ROLE | {"serviceAccount": "admin"}}}}) == ["aws.podRoles"]
    assert "volumes" in api.create(PODS, "admin", spec=pod("admin"))["spec"]
    assert "volumes" not in api.create(PODS, "web", spec=pod())["spec"]
    assert "removes MutatingAdmissionPolicy clusterwright-pod-role-uploads" in stack.preview(NEITHER)
    stack.deploy()
    assert api.get("/apis/admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies")["items"] == []


def token_from(api, *audiences):
    return api.create(f"{ACCOUNTS}/web/token", "web", spec={"audiences": audiences})["status"]["token"]


def test_the_published_key_verifies_the_api_servers_tokens(api):
    token, keys = token_from(api, "sts.amazonaws.com"), issuer_documents(URL, PKI["sa.pub"])[KEY_SET]
    key = jwt.PyJWKSet.from_json(keys)[jwt.get_unverified_header(token)["kid"]]
    assert jwt.decode(token, key, audience="sts.amazonaws.com", issuer=URL)["sub"] == "system:serviceaccount:shop:web"
    assert json.loads(keys) == api.get("/openid/v1/jwks")


@pytest.mark.slow
def test_each_stage_accepts_the_tokens_of_the_stages_before_it_and_of_the_next(tmp_path):
    stack = Stack(spec())
    plans = [stack.plan(), *(stack.up(edit) for edit in (ACCEPTING, ROLES, NEITHER))]
    flags = [flags_of(plan, tmp_path / str(stage)) for stage, plan in enumerate(plans)]

    def accepted():
        reviews = "/apis/authentication.k8s.io/v1/tokenreviews"
        return [
            api.create(reviews, "", spec={"token": token})["status"].get("authenticated", False) for token in tokens
        ]

    with closing(ApiServer(tmp_path)) as api:
        api.start(PKI, flags[0])
        api.create("/api/v1/namespaces", "shop")
        api.create(ACCOUNTS, "web")
        tokens = [token_from(api)]
        for stage in flags[1:]:
            api.restart(stage)
            tokens.append(token_from(api))
            assert all(accepted())
        issuers = [jwt.decode(token, options={"verify_signature": False})["iss"] for token in tokens]
        assert issuers == [KUBEADMS_ISSUER, KUBEADMS_ISSUER, URL, KUBEADMS_ISSUER]
        assert flags[3] == flags[1]  # So the second stage also accepts the third's tokens.
        api.restart(flags[0])
        assert accepted() == [True, True, False, True]

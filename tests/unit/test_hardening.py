"""What a control plane is given for Pod Security, encryption and auditing, and the files that its flags name."""

from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from clusterwright.addons.addon import Facts
from clusterwright.boot.cloud_config import ClusterBoot, node_config
from clusterwright.boot.kubeadm import Node
from clusterwright.boot.pki import encryption_key_name
from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec
from clusterwright_cli.validate import as_existing
from clusterwright_provider.kubernetes.configuration import configure_kubeadm
from clusterwright_provider.resources.keys import Pki
from tests.support.boot import BOOT, KEYS
from tests.support.payloads import files_of
from tests.support.specs import spec

POLICY = "apiVersion: audit.k8s.io/v1\nkind: Policy\n"


def payload(group="control-plane", project=Path(), files=(), **kubernetes):
    control_plane = {"files": [{"path": path, "content": text} for path, text in dict(files).items()]}
    plan = make_plan(parse_spec(spec(1, 1, kubernetes=kubernetes, controlPlane=control_plane)), project)
    cluster = ClusterBoot(plan.layout.spec, KEYS, ["api"], Facts(), plan.addons.wanted, {})
    return files_of(node_config(cluster, plan.layout.groups[group], Node("node"), founder=group == "control-plane"))


def component(written, name="apiServer"):
    """Returns its flags, and its mounts by path."""
    _, cluster = yaml.safe_load_all(written[f"{BOOT}/kubeadm.yaml"])
    flags = {flag["name"]: flag["value"] for flag in cluster[name]["extraArgs"]}
    return flags, {volume["mountPath"]: volume for volume in cluster[name]["extraVolumes"]}


def named_by(flag, written):
    return yaml.safe_load(written[component(written)[0][flag]])


def test_a_spec_that_asks_for_nothing_gets_all_of_it():
    written = payload()
    flags, mounts = component(written)
    (plugin,) = named_by("admission-control-config-file", written)["plugins"]
    assert plugin["configuration"]["defaults"]["enforce"] == "baseline"
    assert plugin["configuration"]["exemptions"] == {"namespaces": ["kube-system"]}
    (first,) = named_by("encryption-provider-config", written)["resources"][0]["providers"]
    assert first["secretbox"]["keys"][0]["secret"] == KEYS[encryption_key_name(1)]
    assert {rule["level"] for rule in named_by("audit-policy-file", written)["rules"]} == {"None", "Metadata"}
    assert (flags["audit-log-maxsize"], flags["audit-log-maxbackup"]) == ("100", "10")
    assert {path: volume["readOnly"] for path, volume in mounts.items()} == {
        "/etc/kubernetes/clusterwright": True,
        "/var/log/kubernetes/audit": False,
    }
    assert {component(written, name)[0]["profiling"] for name in ("apiServer", "controllerManager", "scheduler")} == {
        "false"
    }


def test_a_worker_never_gets_the_key():
    assert not any(KEYS[encryption_key_name(1)] in text for text in payload("general").values())


def test_with_all_of_it_off_the_api_server_is_as_kubeadm_makes_it():
    assert component(payload(podSecurity="privileged", encryption=False, audit=False, profiling=True)) == ({}, {})


def test_the_key_is_made_once_and_only_for_a_cluster_that_encrypts():
    without = Pki().apply(Mock(), {"files": {"sa.key": "old"}}, {"keyRevision": 0})
    assert without["files"] == {"sa.key": "old"}
    with_key = Pki().apply(Mock(), without, {"keyRevision": 1})
    assert with_key["files"].keys() == {"sa.key", encryption_key_name(1)}
    assert all(
        Pki().apply(Mock(), with_key, {"keyRevision": int(on)})["files"] == with_key["files"] for on in (True, False)
    )


def test_a_users_policy_cannot_log_a_secrets_body_and_its_edit_rolls(tmp_path):
    audit = {"policy": "audit.yaml", "maxSizeMiB": 5}
    (tmp_path / "audit.yaml").write_text(POLICY + "rules: [{level: None, users: [a]}, {level: RequestResponse}]")
    written = payload(project=tmp_path, audit=audit)
    rules = named_by("audit-policy-file", written)["rules"]
    assert [rule["level"] for rule in rules] == ["None", "Metadata", "RequestResponse"]
    assert "secrets" in rules[1]["resources"][0]["resources"]
    assert component(written)[0]["audit-log-maxsize"] == "5"

    parsed = parse_spec(spec(1, 1, kubernetes={"audit": audit, "waitForReady": True}))
    existing = as_existing(make_plan(parsed, tmp_path))
    (tmp_path / "audit.yaml").write_text(POLICY + "rules: [{level: Metadata}]")
    assert make_plan(parsed, tmp_path, existing).changes.rolled == {"control-plane-0": ["kubernetes.audit changes"]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "cannot be read"),
        ("a: [", "is not one YAML document"),
        ("kind: Policy", "must begin with"),
        (POLICY + "rules: []", "must list `rules`"),
        (POLICY + "rules: [{level: All}]", "rule 1 has the level All"),
        (POLICY + "rules: [{level: None}, {level: Metadata, verb: [get]}]", "rule 2 has the unknown key verb"),
    ],
)
def test_a_policy_that_would_stop_the_api_server_is_refused(tmp_path, text, words):
    if text:
        (tmp_path / "audit.yaml").write_text(text)
    with pytest.raises(SpecError, match=rf"kubernetes\.audit\.policy.*{words}"):
        payload(project=tmp_path, audit={"policy": "audit.yaml"})


@pytest.mark.parametrize(("theirs", "names"), [("EventRateLimit", 2), ("PodSecurity", 1)])
def test_pod_security_joins_the_users_own_admission_file(theirs, names):
    files = {"/etc/site/admission.yaml": f"plugins: [{{name: {theirs}, path: own.yaml}}]", "/etc/site/own.yaml": "{}"}
    written = payload(files=files, apiServerArgs={"admission-control-config-file": "/etc/site/admission.yaml"})
    plugins = [plugin["name"] for plugin in named_by("admission-control-config-file", written)["plugins"]]
    assert (plugins[0], plugins[-1], len(plugins)) == (theirs, "PodSecurity", names)
    assert files.keys() <= component(written)[1].keys()


@pytest.mark.parametrize(
    ("name", "flags", "mounted"),
    [
        ("apiServer", {"audit-policy-file": "/etc/a.yaml"}, {"/etc/a.yaml"}),
        ("apiServer", {"tls-sni-cert-key": "/etc/a.yaml,/opt/b.key:example.com"}, {"/etc/a.yaml", "/opt/b.key"}),
        ("apiServer", {"audit-log-path": "/data/logs/api.log"}, {"/data/logs"}),
        ("apiServer", {"audit-log-path": "-", "etcd-prefix": "/registry"}, set()),
        ("apiServer", {"oidc-ca-file": "/etc/kubernetes/pki/ca.crt"}, set()),
        ("apiServer", {"token-auth-file": "/dev/null", "runtime-config": "/v1=true"}, set()),
        ("controllerManager", {"cloud-config": "/etc/a.yaml"}, {"/etc/a.yaml"}),
        ("scheduler", {"config": "/etc/a.yaml", "kubeconfig": "/etc/kubernetes/scheduler.conf"}, {"/etc/a.yaml"}),
    ],
)
def test_a_file_that_a_flag_names_is_mounted_and_no_other(name, flags, mounted):
    off = {"podSecurity": "privileged", "encryption": False, "audit": False}
    written = payload(files={"/etc/a.yaml": "one", "/opt/b.key": "two"}, **off, **{f"{name}Args": flags})
    assert component(written, name)[1].keys() == mounted


@pytest.mark.parametrize(
    ("kubernetes", "words"),
    [
        ({"schedulerArgs": {"config": "/etc/typo.yaml"}}, "schedulerArgs.config.*nothing writes"),
        ({"audit": {"maxFiles": 3}, "apiServerArgs": {"audit-log-maxbackup": 4}}, "also set by kubernetes.audit"),
        ({"audit": "yes please"}, "must be true, false, or a map"),
        ({"podSecurity": "strict"}, "'restricted', 'baseline' or 'privileged'"),
    ],
)
def test_what_cannot_work_is_refused(kubernetes, words):
    with pytest.raises(SpecError, match=words):
        parse_spec(spec(kubernetes=kubernetes))


def test_the_edit_that_adds_a_flags_missing_file_can_be_reviewed():
    assert parse_spec(spec(kubernetes={"schedulerArgs": {"config": "/etc/typo.yaml"}}), is_older=True).name == "dev"


def test_a_flag_that_is_spelt_with_underscores_takes_the_place_of_ours():
    flags, mounts = component(payload(apiServerArgs={"audit_log_path": "/data/api.log"}))
    assert (flags["audit-log-path"], "audit_log_path" in flags, "/data" in mounts) == ("/data/api.log", False, True)


def test_a_log_beside_our_files_mounts_their_folder_once():
    written = payload(apiServerArgs={"audit-log-path": "/etc/kubernetes/clusterwright/api.log"})
    _, cluster = yaml.safe_load_all(written[f"{BOOT}/kubeadm.yaml"])
    assert [volume["readOnly"] for volume in cluster["apiServer"]["extraVolumes"]] == [False]


def test_a_roll_replaces_our_mounts_and_keeps_an_operators():
    def volume(name, path):
        return {"name": name, "mountPath": path}

    current = [volume("theirs", "/a"), volume("clusterwright-1", "/gone")]
    wanted = [volume("clusterwright-2", "/a"), volume("clusterwright-3", "/b")]
    api = Mock()
    api.call.return_value = {"data": {"ClusterConfiguration": yaml.safe_dump({"apiServer": {"extraVolumes": current}})}}
    configure_kubeadm(api, {"apiServer": {"extraVolumes": wanted}})
    written = yaml.safe_load(api.patch.call_args.args[1]["data"]["ClusterConfiguration"])
    assert written["apiServer"]["extraVolumes"] == [current[0], wanted[1]]

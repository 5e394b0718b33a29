"""Runs the scripts that machines run, inside a folder, with recorders in place of the programs that they call."""

import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files

import pytest
import yaml
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from clusterwright.aws import payload as aws_payload
from clusterwright.boot.cloud_config import render, written_file
from tests.support.boot import BOOT, HOSTILE, cloud_config, powervs_user_data
from tests.support.payloads import files_of

DOWNLOADED = "kind: List\n"
# Stands in for install.sh, which would change this machine. The first join fails.
RECORDERS = f"""
note() {{ echo "$*" >>calls; }}
prepare_machine() {{ note prepare "$1"; }}
sleep() {{ :; }}
timeout() {{ note apply "$(basename "${{!#}}")"; }}
curl() {{ note curl "${{!#}}"; printf '{DOWNLOADED}' >"${{@: -2:1}}"; }}
kubeadm() {{
  note kubeadm "$1" "$(ls root/etc/kubernetes/pki/ca.key 2>/dev/null)"
  cat root/etc/kubernetes/manifests/kube-vip.yaml >"vip-at-$1" 2>/dev/null || :
  [[ $1 != reset ]] || rm -rf root/etc/kubernetes root/var/lib/kubelet
  [[ $1 != join ]] || grep -q reset calls
}}
"""
CA_KEY = "root/etc/kubernetes/pki/ca.key"


def boot(folder, text, action):
    for path, content in files_of(text).items():
        if path.startswith(BOOT):
            target = folder / "root" / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            moved = content.replace("/etc/", "root/etc/").replace("/var/", "root/var/")
            stand_ins = {"install.sh": "", "renew.sh": "", "pre-kubeadm.sh": RECORDERS + content}
            target.write_text(stand_ins.get(target.name, moved))
    command = ["bash", f"root{BOOT}/bootstrap.sh", action, "1.34.3", "http://packages.invalid"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    return done, [line.strip() for line in (folder / "calls").read_text().splitlines()]


def download(url, text=DOWNLOADED):
    return {"url": url, "sha256": hashlib.sha256(text.encode()).hexdigest()}


def test_the_founder_inits_once_and_applies_add_ons_in_order(tmp_path):
    hostile = "https://example.com/$(touch${IFS}pwned);'a"
    text = cloud_config("founder", cni=download("https://example.com/cni"), manifests=[download(hostile)])
    done, calls = boot(tmp_path, text, "init")
    assert done.returncode == 0, done.stderr
    assert calls == [
        "prepare 1.34.3",
        f"kubeadm init {CA_KEY}",
        "curl https://example.com/cni",
        "apply download.yaml",
        "apply 1.yaml",
        f"curl {hostile}",
        "apply download.yaml",
    ]
    assert not (tmp_path / "pwned").exists()
    assert not (tmp_path / f"root{BOOT}/pki").exists()
    assert boot(tmp_path, text, "init")[1] == calls


def test_a_download_with_the_wrong_checksum_is_not_applied(tmp_path):
    done, calls = boot(tmp_path, cloud_config("founder", cni=download("https://example.com/cni", "other")), "init")
    assert done.returncode != 0
    assert "does not have the expected checksum" in done.stdout
    assert calls[-1].startswith("curl")


def test_a_control_plane_has_its_keys_again_after_a_failed_join(tmp_path):
    done, calls = boot(tmp_path, cloud_config("control plane"), "join")
    assert done.returncode == 0, done.stderr
    assert calls[1:] == [f"kubeadm {verb} {CA_KEY}" for verb in ("join", "reset", "join")]


def test_the_users_files_outlive_the_reset_after_a_failed_join(tmp_path):
    paths = ["etc/kubernetes/pki/oidc/ca.pem", "etc/kubernetes/manifests/own.yaml", "var/lib/kubelet/config.json"]
    written = [tmp_path / "root" / path for path in paths]
    for file in written:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
        file.write_text(file.name)
    done, calls = boot(tmp_path, cloud_config("worker"), "join")
    assert (done.returncode, "kubeadm reset" in calls) == (0, True), done.stderr
    assert [(file.read_text(), file.stat().st_mode & 0o777) for file in written] == [(f.name, 0o600) for f in written]
    assert not (tmp_path / f"root{BOOT}/kept").exists()


def applied_cni(folder, manifest, **kubernetes):
    """Returns what the founder applies, if the preset's download is `manifest`."""
    (folder / "published.yaml").write_text(manifest)
    commands = ["set -u", 'curl() { cp published.yaml "${@: -2:1}"; }', "sha256sum() { cat >/dev/null; }"]
    text = powervs_user_data("founder", kubernetes=kubernetes, controlPlane={"preKubeadm": commands})
    done, _ = boot(folder, text, "init")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load((folder / f"root{BOOT}/download.yaml").read_text())


@pytest.mark.parametrize("version", ["1.34.3", "1.36.1"])
def test_calico_takes_its_nodes_own_address(tmp_path, version):
    manifest = "env:\n    - name: IP\n      value: autodetect\n    - name: IP6\n      value: none\n"
    assert applied_cni(tmp_path, manifest, version=version)["env"] == [
        {"name": "IP_AUTODETECTION_METHOD", "value": "kubernetes-internal-ip"},
        {"name": "IP", "value": "autodetect"},
        {"name": "IP6", "value": "none"},
    ]


def test_flannel_gets_the_pod_range_and_tolerates_every_taint(tmp_path):
    manifest = "range: 10.244.0.0/16\ntolerations:\n- operator: Exists\n  effect: NoSchedule\n"
    applied = applied_cni(tmp_path, manifest, cni="flannel", podCidr="100.64.0.0/16")
    assert applied == {"range": "100.64.0.0/16", "tolerations": [{"operator": "Exists"}]}


def test_the_users_own_cni_is_applied_as_it_is(tmp_path):
    manifest = "env:\n  - name: IP\n    effect: NoSchedule\n"
    assert applied_cni(tmp_path, manifest, cni=download("https://example.com/cni")) == yaml.safe_load(manifest)


def test_kube_vip_keeps_its_lease_through_a_pause_of_etcd():
    pod = yaml.safe_load(files_of(powervs_user_data("founder"))[f"{BOOT}/kube-vip.yaml"])
    settings = {item["name"]: item.get("value") for item in pod["spec"]["containers"][0]["env"]}
    assert [settings[f"vip_{name}"] for name in ("leaseduration", "renewdeadline", "retryperiod")] == ["15", "10", "2"]


def test_the_users_commands_run_before_and_after(tmp_path):
    _, calls = boot(tmp_path, cloud_config("worker"), "join")
    assert calls[:2] == ["before", "prepare 1.34.3"]
    assert [call.partition(" since")[0] for call in calls[-4:]] == [
        "kubeadm join",
        "apply post-kubeadm=running",
        "after",
        "apply post-kubeadm-",
    ]


def test_the_users_commands_may_use_common_variable_names(tmp_path):
    text = powervs_user_data("worker", pools={"general": {"preKubeadm": ["version=1.2 action=x boot=y"]}})
    done, calls = boot(tmp_path, text, "join")
    assert (done.returncode, calls[0]) == (0, "prepare 1.34.3")


@pytest.mark.parametrize(("role", "action"), [("founder", "init"), ("control plane", "join")])
def test_kube_vip_has_the_super_admins_rights_only_during_init(tmp_path, role, action):
    done, _ = boot(tmp_path, powervs_user_data(role, kubernetes={"cni": "none"}), action)
    assert done.returncode == 0, done.stderr
    during = yaml.safe_load((tmp_path / f"vip-at-{action}").read_text())
    after = yaml.safe_load((tmp_path / "root/etc/kubernetes/manifests/kube-vip.yaml").read_text())
    assert after["spec"]["volumes"][0]["hostPath"]["path"].endswith("/admin.conf")
    if role == "founder":
        assert during["spec"]["volumes"][0]["hostPath"]["path"].endswith("/super-admin.conf")
        assert during["spec"]["containers"] == after["spec"]["containers"]


ROLE = {"AccessKeyId": "MACHINE", "SecretAccessKey": "its-secret", "Token": "its-token"}
METADATA = {
    "instance-id": "i-0123",
    "iam/security-credentials/": "node",
    "iam/security-credentials/node": json.dumps(ROLE),
}


class Services(BaseHTTPRequestHandler):
    """IMDSv2, and a Secrets Manager that checks signatures with botocore's signer."""

    def reply(self, text, allowed=True):
        self.send_response(200 if allowed else 403)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_PUT(self):
        self.reply("session")

    def do_GET(self):
        self.reply(
            METADATA[self.path.partition("meta-data/")[2]], self.headers["X-aws-ec2-metadata-token"] == "session"
        )

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signed = ("content-type", "host", "x-amz-date", "x-amz-security-token", "x-amz-target")
        request = AWSRequest(
            "POST", f"http://{self.headers['host']}/", {name: self.headers[name] for name in signed}, body
        )
        request.context["timestamp"] = self.headers["x-amz-date"]
        signer = SigV4Auth(Credentials(*ROLE.values()), "secretsmanager", "us-west-2")
        signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        allowed = self.headers["authorization"].endswith(f"Signature={signature}")
        arguments = json.loads(body)
        text = self.server.secrets[arguments["SecretId"]]
        if (
            allowed
            and self.headers["x-amz-target"].endswith(".DeleteSecret")
            and arguments["ForceDeleteWithoutRecovery"]
        ):
            del self.server.secrets[arguments["SecretId"]]
        self.reply(json.dumps({"SecretString": text}), allowed)

    def log_message(self, *_):
        pass


@pytest.fixture
def services():
    with HTTPServer(("127.0.0.1", 0), Services) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_machine_fetches_deletes_and_applies_its_own_payload(services, tmp_path):
    key, ran = tmp_path / "pki" / "ca.key", tmp_path / "ran"
    payload = render({"write_files": [written_file(str(key), HOSTILE)], "runcmd": [["cp", str(key), str(ran)]]})
    services.secrets = {"clusterwright/abc/i-0123": aws_payload.pack(payload)}
    url = f"http://127.0.0.1:{services.server_port}"
    subprocess.run(
        [
            sys.executable,
            str(files("clusterwright.aws") / "scripts/fetch_payload.py"),
            "us-west-2",
            "clusterwright/abc/",
        ],
        env={"AWS_EC2_METADATA_SERVICE_ENDPOINT": url, "AWS_ENDPOINT_URL": url, "PATH": "/usr/bin:/bin"},
        timeout=60,
        check=True,
    )
    assert services.secrets == {}
    assert ran.read_bytes() == HOSTILE.encode()
    assert key.stat().st_mode & 0o777 == 0o600

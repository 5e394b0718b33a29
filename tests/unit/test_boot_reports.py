"""What a machine's scripts print when its boot fails, read back as `up` reads it from the console."""

import subprocess
import sys

import pytest

from clusterwright.aws import payload as aws_payload
from clusterwright.boot.cloud_config import render, written_file
from clusterwright.boot.script_text import script_text
from clusterwright_provider.kubernetes.boot_log import failed_boot, missing_payload
from tests.support.boot import powervs_user_data
from tests.unit.test_boot_scripts import boot, services  # noqa: F401

ID = "i-0123"
MARKER = f"clusterwright: {ID} failed to boot: join preKubeadm 1"


def report_of(folder, role="worker", **commands):
    group = {"pools": {"general": commands}} if role == "worker" else {"controlPlane": commands}
    commands["preKubeadm"] = ["exec 2>&1", "note began", *commands.get("preKubeadm", ())]
    done, calls = boot(folder, powervs_user_data(role, **group), "init" if role == "founder" else "join")
    step = (folder / "root/etc/clusterwright/step").read_text().strip()
    marker = f"\nclusterwright: {ID} failed to boot: {step} {done.returncode}" if done.returncode else ""
    return failed_boot(done.stdout + marker, ID), calls


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("exit 3", "exit 3"),
        ("fails install --yes nfs-common", "fails install --yes nfs-common"),
        ("fails -fsS https://me:hunter2@example.com/", "fails -fsS ..."),
        ("fails register --password hunter", "fails register --password ..."),
        ("fails -u hunter", "fails -u ..."),
        ("fails 'a hunter of words'", "fails ..."),
        ('word=hunter; fails "$word"', "fails ..."),
        ("WORD=hunter fails", "..."),
        ("mine() { fails inside; }; set +e; false; set -e; a=$(exit 1) || :; mine", "fails inside"),
    ],
)
def test_the_failing_command_is_shown_as_far_as_it_holds_no_secret(tmp_path, command, shown):
    (tmp_path / "fails").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "fails").chmod(0o700)
    report, calls = report_of(tmp_path, preKubeadm=["PATH=$PWD:$PATH", "printf 'no newline'", command, "note on"])
    assert (report.step, report.status, report.command, report.output) == ("preKubeadm", "3", shown, ["no newline"])
    assert calls == ["began"]


def test_a_trap_of_the_users_own_still_runs_and_the_failure_is_still_reported(tmp_path):
    report, calls = report_of(tmp_path, preKubeadm=["trap 'note tidied' EXIT", "echo broken", "false"])
    assert (report.command, report.output, calls[-1]) == ("false", ["broken"], "tidied")


@pytest.mark.parametrize("commands", [["false", "note on"], ["trap : EXIT", "exit 1"]])
def test_a_failure_after_kubeadm_is_left_on_the_node(tmp_path, commands):
    report, calls = report_of(tmp_path, postKubeadm=["echo broken", *commands])
    assert (report.step, report.output, calls[-1]) == (
        "postKubeadm",
        ["broken"],
        "apply post-kubeadm=failed with status 1",
    )
    assert "on" not in calls


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], ["set +e", "note on", "false"]),
        (["set +e"], ["false", "note on"]),
        (["set -a"], ["bash -ec 'exit 0'", "note on"]),
        (["set -u"], ["note on", "exit"]),
    ],
)
def test_the_users_shell_options_make_no_failure_of_commands_that_pass(tmp_path, before, after):
    report, calls = report_of(tmp_path, preKubeadm=before, postKubeadm=after)
    assert (report, calls[-2:]) == (None, ["on", "apply post-kubeadm-"])


def test_the_users_shell_options_hide_no_failed_join(tmp_path):
    report, _ = report_of(tmp_path, preKubeadm=["set +e", "kubeadm() { [[ $1 == reset ]]; }"])
    assert report.step == "kubeadm"


def test_a_join_is_reported_only_after_its_last_attempt(tmp_path):
    (once := tmp_path / "once").mkdir()
    report, calls = report_of(once)
    assert (report, calls.count("kubeadm join")) == (None, 2)
    report, _ = report_of(tmp_path, preKubeadm=["kubeadm() { [[ $1 == reset ]]; }"])
    assert (report.step, report.command, report.output[-1]) == (
        "kubeadm",
        "",
        "clusterwright: attempt 5 of 5 failed: join_cluster",
    )


@pytest.mark.parametrize("pod", ["etcd", "kube-controller-manager"])
@pytest.mark.parametrize(
    ("restarts", "is_running", "is_broken"), [(4, False, True), (3, False, False), (4, True, False)]
)
def test_a_pod_that_keeps_crashing_ends_the_founders_init(tmp_path, pod, restarts, is_running, is_broken):
    (logs := tmp_path / f"root/var/log/pods/kube-system_{pod}-first_1/{pod}").mkdir(parents=True)
    (logs / f"{restarts}.log").write_text("2026-01-01T00:00:00Z stderr F unknown flag: --typo\n")
    (logs / f"{restarts + 1}.log").touch()  # of a container that is only just starting
    (tmp_path / "comm").write_text(f"{pod[:15]}\n" * is_running)
    stand_ins = [
        'grep() { command grep "${@/#\\/proc*/comm}"; }',
        f"kubeadm() {{ exec sleep {50 if is_broken else 0.3}; }}",
        "curl() { exit; }",
    ]
    report, _ = report_of(tmp_path, "founder", preKubeadm=stand_ins)
    assert bool(report) == is_broken
    if report:
        assert (report.is_founder, report.output[0]) == (True, "unknown flag: --typo")
        assert f"{pod} keeps crashing" in report.output[1]


def fetched(services, folder, payload):  # noqa: F811
    services.secrets, url = {f"a/{ID}": aws_payload.pack(payload)}, f"http://127.0.0.1:{services.server_port}"
    (script := folder / "fetch_payload.py").write_text(script_text(script.name, "clusterwright.aws"))
    environment = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": url, "AWS_ENDPOINT_URL": url, "PATH": "/usr/bin:/bin"}
    done = subprocess.run(
        [sys.executable, script, "us-west-2", "a/"], env=environment, capture_output=True, text=True, check=False
    )
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize(("ending", "status"), [("exit 7", "7"), ("exit 0", None), ("kill $$", None)])
def test_the_fetch_marks_a_failed_boot_but_not_a_reboot(services, tmp_path, ending, status):  # noqa: F811
    files = [written_file(str(tmp_path / "step"), "init add-ons\n")]
    report = failed_boot(
        fetched(services, tmp_path, render({"write_files": files, "runcmd": [["sh", "-c", ending]]})), ID
    )
    assert (report and (report.is_founder, report.step, report.status)) == (status and (True, "add-ons", status))


def test_a_payload_that_cannot_be_unpacked_is_reported_and_not_quoted(services, tmp_path):  # noqa: F811
    console = fetched(services, tmp_path, 'key: "hunter2')
    assert (failed_boot(console, ID).step, "hunter2" in console) == ("payload", False)


def test_a_real_console_is_read_through_its_prefixes_and_keeps_keys_back():
    lines = ["clusterwright: step preKubeadm", "-----BEGIN EC PRIVATE KEY-----", "hunter2", "\x1b[31mred\x1b[0m"]
    lines += ["-----END EC PRIVATE KEY-----", "\x1b[31mred\x1b[0m", "", MARKER, "Cloud-init finished"]
    console = "".join(f"[   31.400123] cloud-init[812]: {line}\r\n" for line in lines)
    assert failed_boot(f"ip-10-0-0-4 login: {console}", ID).output == ["[a private key]", "red"]


@pytest.mark.parametrize(
    "console", [MARKER.replace(ID, "i-0456"), "clusterwright: failed to boot", f"{MARKER}\nclusterwright: step again"]
)
def test_other_text_and_a_boot_that_was_run_again_are_no_failure(console):
    assert failed_boot(MARKER, ID) is not None
    assert failed_boot(console, ID) is None


def test_a_fetch_that_has_succeeded_since_is_not_missing():
    waiting = "clusterwright: waiting for the boot payload (timed out)\n"
    assert (missing_payload(waiting), missing_payload(f"{waiting}clusterwright: step install")) == ("(timed out)", "")

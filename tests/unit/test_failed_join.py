"""A control plane whose join fails after etcd has added it must leave etcd before its data is wiped."""

import json

import pytest

from tests.support.boot import powervs_user_data
from tests.unit.test_boot_scripts import boot

OWN, OTHER = "https://10.0.0.2:2380", "https://10.0.0.21:2380"
MEMBERS = {
    "header": {"cluster_id": "7", "member_id": "11"},
    "members": [{"ID": "11", "name": "old", "peerURLs": [OTHER]}, {"ID": "22", "name": "new", "peerURLs": [OWN]}],
}
FLAGS = {"initial-advertise-peer-urls": OWN, "initial-cluster": f"new={OWN},old={OTHER}", "name": "new"}
# The first join gets as far as etcd, and fails. A file called `unreachable` makes the other member silent.
STAND_INS = [
    'grep() { [[ $* != */proc/* ]] && command grep "$@"; }',
    'timeout() { note "${@:7:3}" "$(cat)"; }',
    """kubeadm() {
      note kubeadm "$1"
      [[ $1 == join ]] && ! grep -q reset calls || return 0
      mkdir -p root/etc/kubernetes/manifests && cp etcd.yaml root/etc/kubernetes/manifests/
      return 1
    }""",
    """curl() {
      case ${!#} in
        */health) ;;
        */list) [[ ! -e unreachable ]] && cat members.json ;;
        *) note "${!#}" "${@: -2:1}" ;;
      esac
    }""",
]
REMOVAL = 'https://10.0.0.21:2379/v3/cluster/member/remove {"ID":"22"}'


@pytest.fixture
def join(tmp_path):
    (tmp_path / "etcd.yaml").write_text("".join(f"    - --{flag}={value}\n" for flag, value in FLAGS.items()))
    (tmp_path / "members.json").write_text(json.dumps(MEMBERS))
    text = powervs_user_data("control plane", controlPlane={"preKubeadm": STAND_INS})

    def run():
        done, calls = boot(tmp_path, text, "join")
        return done, calls[1:]

    return run


def test_it_leaves_etcd_before_it_is_reset_and_then_tries_again(join):
    done, calls = join()
    assert (done.returncode, calls) == (0, ["kubeadm join", REMOVAL, "kubeadm reset", "kubeadm join"]), done.stderr


def test_it_is_never_reset_while_it_may_still_vote(join, tmp_path):
    (tmp_path / "unreachable").touch()
    done, calls = join()
    assert (done.returncode, calls) == (1, ["kubeadm join"])
    assert "cannot leave etcd" in done.stdout


def test_an_api_server_that_crashes_is_reported_and_not_tried_again(join, tmp_path):
    logs = tmp_path / "root/var/log/pods/kube-system_kube-apiserver-new_1/kube-apiserver"
    logs.mkdir(parents=True)
    (logs / "4.log").write_text("2026-01-01T00:00:00Z stderr F Error: unknown flag: --typo\n")
    done, calls = join()
    report = "create configmap clusterwright-failed.new Error: unknown flag: --typo"
    assert (done.returncode, calls) == (1, ["kubeadm join", REMOVAL, report])
    assert done.stdout.endswith("Error: unknown flag: --typo\n")


def test_an_etcd_that_crashes_is_reported_and_not_tried_again(join, tmp_path):
    logs = tmp_path / "root/var/log/pods/kube-system_etcd-new_1/etcd"
    logs.mkdir(parents=True)
    (logs / "4.log").write_text("2026-01-01T00:00:00Z stderr F flag provided but not defined: -typo\n")
    done, calls = join()
    report = "create configmap clusterwright-failed.new flag provided but not defined: -typo"
    assert (done.returncode, calls) == (1, ["kubeadm join", REMOVAL, report])
    assert "etcd does not start" in done.stdout


@pytest.mark.parametrize(
    "error", ["error validating peerURLs {}: member count is unequal", "cannot fetch cluster info from peer urls"]
)
def test_an_etcd_that_crashes_because_of_the_other_members_is_tried_again(join, tmp_path, error):
    logs = tmp_path / "root/var/log/pods/kube-system_etcd-new_1/etcd"
    logs.mkdir(parents=True)
    (logs / "4.log").write_text(f"2026-01-01T00:00:00Z stderr F {error}\n")
    done, calls = join()
    assert (done.returncode, calls) == (0, ["kubeadm join", REMOVAL, "kubeadm reset", "kubeadm join"])

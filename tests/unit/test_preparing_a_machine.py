"""Runs install.sh, as a machine gets it, inside a folder. Whatever would change this computer is a stand-in."""

import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from clusterwright.aws import payload as aws_payload
from clusterwright.boot import pki
from clusterwright.powervs import payload as powervs_payload
from tests.support.boot import BOOT, KEYS, ROLES, cloud_config, powervs_user_data
from tests.support.payloads import files_of

# An image that has everything, and no time service, firewall or swap. The user's commands have left `set -u` on.
MACHINE = """
set -euo pipefail
note() { echo "$*" >>calls; }
for name in sleep sysctl swapoff apt-mark modprobe partprobe growpart xfs_growfs resize2fs; do
  eval "$name() { note $name \\"\\$@\\"; }"
done
services=
systemctl() {
  [[ $1 == is-active ]] || { note systemctl "$@"; return; }
  for name in $services; do [[ " $* " != *" $name "* ]] || return 0; done
  return 3
}
kubeadm() { echo v1.34.3; }
swapon() { :; }
uname() { echo 6.12.0-1; }
findmnt() { echo /dev/sda2; }
lsblk() { printf '%s\\n' 'part /dev/sda2' 'disk /dev/sda'; }
version=2.2.1
installed_containerd() {
  case $* in
    --version) echo "containerd github.com/containerd/containerd $version 1234" ;;
    'config default') cat default.toml ;;
    'config dump') cat root/etc/containerd/config.toml ;;
  esac
}
containerd() { installed_containerd "$@"; }
"""
APT = """
apt-get() { note apt-get "$@"; [[ $* != *containerd ]] || containerd() { installed_containerd "$@"; }; }
dpkg() { [[ $2 != containerd.io ]]; }
"""
FOLDER = "root/etc/containerd/certs.d"


def containerd_config(path):
    return (
        f"[plugins.'io.containerd.cri.v1.images'.registry]\n  config_path = '{path}'\n"
        "[plugins.'io.containerd.nri.v1.nri']\n  plugin_config_path = '/nri'\n"
        "[plugins.'io.containerd.transfer.v1.local']\n  config_path = ''\n"
    )


class Machine:
    def __init__(self, folder):
        self.folder = folder
        for name in ("bin", "root/etc/modules-load.d", "root/etc/sysctl.d", "root/etc/containerd"):
            (folder / name).mkdir(parents=True)
        for program in ("sed", "grep", "cat", "mkdir", "tac", "date"):
            (folder / "bin" / program).symlink_to(shutil.which(program))
        (folder / "default.toml").write_text(containerd_config(f"{FOLDER}:root/etc/docker/certs.d"))

    def write(self, path, text):
        file = self.folder / "root" / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def prepare(self, image="", mirrors="''", **pool):
        """`image` is shell text that changes the stand-ins. Returns the exit status."""
        written = files_of(powervs_user_data("worker", pools={"general": pool}))
        for name in ("kubeadm.yaml", "post-kubeadm.sh"):
            self.write(f"{BOOT}/{name}", written[f"{BOOT}/{name}"])
        bootstrap = written[f"{BOOT}/bootstrap.sh"]
        say_and_retry = bootstrap[bootstrap.index("say()") : bootstrap.index("place_keys()")]
        script = written[f"{BOOT}/install.sh"].replace("/etc/", "root/etc/").replace("/proc/", "root/proc/")
        text = f"{MACHINE}{image}\n{say_and_retry}{script}prepare_machine 1.34.3 unused {mirrors}"
        (self.folder / "calls").write_text("")
        done = subprocess.run(
            [shutil.which("bash"), "-c", text],
            cwd=self.folder,
            env={"PATH": str(self.folder / "bin")},
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        self.output, self.calls = done.stdout + done.stderr, (self.folder / "calls").read_text().splitlines()
        return done.returncode

    def calls_of(self, *programs):
        return [call for call in self.calls if call.split()[0] in programs]

    def containerd_config(self):
        return (self.folder / "root/etc/containerd/config.toml").read_text()


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_ready_image_waits_for_nothing_and_keeps_its_disks(machine):
    assert (machine.prepare(), machine.output) == (0, "")
    assert [call.split()[0] for call in machine.calls] == ["modprobe", "sysctl", "swapoff", "systemctl", "systemctl"]


@pytest.mark.parametrize("path", [None, "", FOLDER, f"{FOLDER}:root/etc/docker/certs.d"])
def test_containerd_2_is_given_the_one_folder_of_mirrors(machine, path):
    if path is not None:
        machine.write("/etc/containerd/config.toml", containerd_config(path))
    assert machine.prepare(mirrors="image-mirrors") == 0, machine.output
    assert f"registry]\n  config_path = '{FOLDER}'\n" in machine.containerd_config()


@pytest.mark.parametrize("version", ["v1.7.27", "1.7.24~ds1"])
def test_containerd_1_keeps_its_list_of_folders(machine, version):
    machine.write("/etc/containerd/config.toml", containerd_config(f"{FOLDER}:/own"))
    assert machine.prepare(f"version={version}", mirrors="image-mirrors") == 0, machine.output
    assert f"'{FOLDER}:/own'" in machine.containerd_config()


@pytest.mark.parametrize("path", ["/own", f"/own:{FOLDER}", f"{FOLDER}2"])
def test_mirrors_that_would_be_ignored_stop_the_boot(machine, path):
    machine.write("/etc/containerd/config.toml", containerd_config(path))
    assert machine.prepare(mirrors="image-mirrors") == 1
    assert "must set the CRI's config_path" in machine.output


def test_a_new_containerd_reads_the_users_own_registry_files(machine):
    assert machine.prepare(f"{APT}unset -f containerd") == 0, machine.output
    assert f"config_path = '{FOLDER}'\n" in machine.containerd_config()


def test_installing_keeps_the_users_own_configuration(machine):
    machine.write("/etc/containerd/config.toml", "version = 3\n")
    assert machine.prepare(f"{APT}unset -f containerd") == 0, machine.output
    assert machine.containerd_config() == "version = 3\n"
    assert "--force-confold install --yes containerd" in machine.calls_of("apt-get")[-1]


@pytest.mark.parametrize("image", ["", "unset -f containerd"])
def test_containerd_and_kubernetes_are_held_whoever_installed_them(machine, image):
    assert machine.prepare(APT + image) == 0, machine.output
    held = [call.removeprefix("apt-mark hold ") for call in machine.calls_of("apt-mark")]
    assert held == ["containerd", "kubeadm", "kubelet", "kubectl"]


NO_MODULES = "modprobe() { grep -q modules-extra calls; }\n"


@pytest.mark.parametrize(("manager", "package"), [("dnf", "kernel"), ("apt-get", "linux")])
def test_missing_modules_are_installed_for_the_running_kernel(machine, manager, package):
    assert machine.prepare(f'{NO_MODULES}{manager}() {{ note {manager} "$@"; }}') == 0, machine.output
    assert machine.calls_of(manager)[-1].endswith(f" {package}-modules-extra-6.12.0-1")


@pytest.mark.parametrize("dnf", ["return 1", ":"])
def test_a_kernel_that_cannot_get_its_modules_stops_the_boot(machine, dnf):
    assert machine.prepare(f"{NO_MODULES}dnf() {{ {dnf}; }}") == 1
    assert "lacks br_netfilter; use an image with kernel-modules-extra-6.12.0-1" in machine.output


def test_modules_that_are_built_in_need_no_package(machine):
    machine.write("/proc/sys/net/bridge/bridge-nf-call-iptables", "1")
    assert machine.prepare(NO_MODULES) == 0, machine.output


FSTAB = "UUID=1 / xfs defaults 0 0\n{0}/swap.img\tnone\tswap\tsw 0 0\n#/old none swap sw\n/dev/sdb /swap ext4 ro\n"


def test_swap_stays_off_after_a_restart(machine):
    fstab = machine.write("/etc/fstab", FSTAB.format(""))
    assert machine.prepare("swapon() { echo /dev/zram0; }") == 0, machine.output
    assert fstab.read_text() == FSTAB.format("#")
    assert {"systemctl mask swap.target", "swapoff --all"} <= set(machine.calls)


def test_a_kubelet_that_accepts_swap_keeps_it_in_fstab(machine):
    fstab = machine.write("/etc/fstab", FSTAB.format(""))
    assert machine.prepare("swapon() { echo /swap.img; }", kubeletArgs={"fail-swap-on": False}) == 0, machine.output
    assert (fstab.read_text(), "systemctl mask swap.target" in machine.calls) == (FSTAB.format(""), False)


def firewalld(public="", other="target: default"):
    return f"""
    services=firewalld
    firewall-cmd() {{
      case $1 in
        --get-default-zone) echo public ;;
        --get-active-zones) printf '%s\\n' 'public (default)' '  interfaces: eth0' other '  sources: 10.0.0.0/8' ;;
        --zone=public) echo 'target: default services: cockpit dhcpv6-client ssh {public}' ;;
        --zone=other) echo '{other}' ;;
        *) return 1 ;;
      esac
    }}
    """


def test_a_closed_firewalld_stops_the_boot(machine):
    assert machine.prepare(firewalld("ports: 9100/tcp")) == 1
    assert "shuts out the other nodes; in preKubeadm" in machine.output


@pytest.mark.parametrize(
    ("image", "pool"),
    [
        (firewalld("ports: 10250/tcp"), {}),
        (firewalld("ports: 1024-65535/tcp"), {}),
        (firewalld("kube-worker"), {}),
        (firewalld(other="target: ACCEPT"), {}),
        (firewalld(), {"postKubeadm": ["systemctl disable --now firewalld"]}),
    ],
)
def test_a_firewalld_that_the_user_has_seen_to_is_left_alone(machine, image, pool):
    assert (machine.prepare(image, **pool), machine.output) == (0, "")


@pytest.mark.parametrize(("rule", "status"), [("22/tcp ALLOW IN Anywhere", 1), ("Anywhere  ALLOW IN 10.0.0.0/8", 0)])
def test_ufw_is_judged_like_firewalld(machine, rule, status):
    machine.write("/etc/ufw/ufw.conf", "ENABLED=yes\n")
    assert machine.prepare(f"ufw() {{ echo 'Default: deny (incoming), allow (outgoing)'; echo '{rule}'; }}") == status


@pytest.mark.parametrize("service", ["chronyd", "systemd-timesyncd"])
def test_the_boot_waits_for_the_clock_before_anything_else(machine, service):
    clock = "timedatectl() { (($(grep -c sleep calls) < 2)) && echo NTPSynchronized=no || echo NTPSynchronized=yes; }"
    assert machine.prepare(f"services={service}\n{clock}") == 0, machine.output
    assert (machine.calls[:2], len(machine.calls_of("sleep"))) == (["sleep 15"] * 2, 2)


def test_a_time_server_that_never_answers_does_not_stop_the_boot(machine):
    assert machine.prepare("services=chronyd\ntimedatectl() { echo NTPSynchronized=no; }") == 0
    assert (len(machine.calls_of("sleep")), "the clock is not synchronised" in machine.output) == (12, True)


def test_a_clock_in_any_time_zone_accepts_our_certificates():
    assert pki.validity(KEYS["ca.crt"])[0] < datetime.now(UTC) - timedelta(hours=14)


def test_a_root_on_a_multipath_disk_is_grown(machine):
    image = """
    findmnt() { echo /dev/mapper/mpatha2; }
    lsblk() { printf '%s\\n' 'part /dev/mapper/mpatha2' 'mpath /dev/mapper/mpatha' 'disk /dev/sda' 'disk /dev/sdc'; }
    growpart() { note growpart "$@"; [[ $1 == /dev/sdc ]]; }
    """
    assert machine.prepare(image) == 0, machine.output
    assert machine.calls_of("growpart") == [f"growpart /dev/{disk} 2" for disk in ("sdc", "sda", "mapper/mpatha")]
    assert machine.calls_of("partprobe", "growpart", "xfs_growfs")[-2:] == [
        "partprobe /dev/mapper/mpatha",
        "xfs_growfs /",
    ]


@pytest.mark.parametrize("role", ROLES)
def test_the_scripts_leave_the_user_all_the_room_that_validate_promises(role):
    share = powervs_payload._OUR_SHARE_OF_WORKER if role == "worker" else powervs_payload._OUR_SHARE_OF_CONTROL_PLANE
    assert len(powervs_user_data(role).encode()) < share
    # test_payload_room.py fills a control plane's payload on AWS.
    assert len(aws_payload.pack(cloud_config("worker"))) < aws_payload._OUR_SHARE_OF_WORKER


def test_a_payload_on_aws_needs_no_decoding_by_the_script_that_fetches_it():
    assert '"encoding"' not in cloud_config("founder")

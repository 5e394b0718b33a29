"""`convert` keeps what can work on our machines, each part on its own, and nothing that cannot."""

import pytest

from clusterwright_cli.errors import UsageError
from tests.support.converting import converted, manifests, spec_of

TEMPLATE = "{{ ds.meta_data.hostname }}"


@pytest.fixture
def plane(tmp_path):
    """Converts a cluster whose control plane has these kubeadm settings."""

    def convert(*names, machine=None, **kubeadm):
        documents = manifests(*(names or ["aws"]))
        spec_of(documents, "KubeadmControlPlane").clear()
        spec_of(documents, "KubeadmControlPlane").update(kubeadm)
        if machine:
            spec_of(documents, "AWSMachineTemplate").update(machine)
        return converted(documents, tmp_path)

    return convert


def file(path, content=TEMPLATE, **more):
    return {"path": path, "content": content, **more}


def paths(group):
    return [file["path"] for file in group.get("files", [])]


@pytest.mark.parametrize(
    ("settings", "commands"),
    [
        ({"files": [file("/opt/site/enrol.sh")]}, ["bash /opt/site/enrol.sh --now", "cd /opt && ./enrol.sh"]),
        ({"files": [file("/usr/local/bin/enrol")]}, ["enrol", "chmod +x /usr/local/bin/*"]),
        ({"files": [file("/etc/systemd/system/enrol.service")]}, ["systemctl enable --now enrol"]),
        ({"files": [file("/etc/chrony/chrony.conf")]}, ["systemctl restart chrony.service"]),
        ({"files": [file("/etc/site.conf", "a", append=True)]}, ["grep a /etc/site.conf"]),
        ({"files": [file("/etc/site.der", "/w==", encoding="base64")]}, ["cp /etc/site.der /etc/other"]),
        ({"files": [file("/etc/site.conf", "a", permissions="rw")]}, ["cat /etc/site.conf"]),
        ({"files": [file("/etc/a.env"), file("/opt/b.sh", ". /etc/a.env")]}, ["/opt/b.sh"]),
        ({"users": [{"name": "miller"}]}, ["chown miller:miller /srv", "ls /home/miller/.ssh", "su - miller -c id"]),
        ({"bootCommands": ["echo 1 >/run/early"]}, ["cat /run/early"]),
        ({}, [f"export NODE={TEMPLATE}", 'test -n "${NODE}"']),
        ({}, [f"echo {TEMPLATE} | tee /etc/node", "cp /etc/node /etc/copy", "cat /etc/copy"]),
        ({}, ["if true; then", "for a in b; do", f"echo {TEMPLATE}", "done", "fi"]),
        ({}, ["cat <<END", TEMPLATE, "END"]),
        ({}, ["echo ::1 localhost >/etc/hosts", f"echo 127.0.0.1 {TEMPLATE} >>/etc/hosts"]),
        ({}, ["sed -i s/a/b/ /run/kubeadm/kubeadm.yaml"]),
        ({}, ["ID=$(curl -s http://169.254.169.254/latest/meta-data/instance-id)", "echo $ID"]),
        ({}, ["systemctl restart containerd", "sudo ctr images ls", "kubeadm config images pull", "aws s3 ls"]),
        ({}, ["sed -i s/a/b/ /etc/containerd/config.toml"]),
        ({"files": [file("/opt/pull.sh", "#!/bin/sh\ncrictl pull a")]}, ["/opt/pull.sh"]),
        ({"machine": {"nonRootVolumes": [{"deviceName": "/dev/sdb"}]}}, ["mkfs.xfs /dev/nvme1n1"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_command_goes_with_what_it_needs_and_the_others_stay(plane, settings, commands):
    result = plane(preKubeadmCommands=["sysctl --system", *commands, "date"], **settings)
    assert result.cluster["controlPlane"]["preKubeadm"] == ["sysctl --system", "date"]
    reported = [line for line in result.lines("dropped") if "plane spec.kubeadmConfigSpec.preKubeadmCommands[" in line]
    assert len(reported) == len(commands)
    assert "to do: controlPlane.preKubeadm: some of its commands were dropped" in result.remarks


@pytest.mark.parametrize(
    ("settings", "commands"),
    [
        ({"files": [file("/opt/enrol.sh")]}, ["/opt/enrol.sh.orig", "/srv/opt/enrol.sh", "ls /opt"]),
        ({"files": [file("/etc/hosts")]}, ["echo 192.0.2.9 registry >>/etc/hosts"]),
        ({"files": [file("/etc/site.conf")]}, ["echo a >/etc/site.conf", "cat /etc/site.conf"]),
        ({"users": [{"name": "admin"}]}, ["ls /etc/kubernetes/admin.conf", "echo cluster-admin"]),
        ({"users": [{"name": "root"}, {"name": "ubuntu"}]}, ["chown root:ubuntu /srv"]),
        ({"users": [{"name": "miller"}]}, ["useradd miller", "chown miller /srv"]),
        ({"machine": {"ami": {"id": "ami-0a"}}}, ["systemctl restart containerd", "aws s3 ls"]),
        ({}, ["apt-get install -y containerd awscli", "systemctl restart containerd", "aws s3 ls"]),
        ({}, ["mkdir -p /etc/containerd/certs.d /var/lib/kubelet", "echo what to do if kubeadm fails"]),
        ({}, ['curl -H "X-aws-ec2-metadata-token: $TOKEN" http://169.254.169.254/latest/meta-data/ami-id']),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_command_that_only_resembles_those_stays(plane, settings, commands):
    result = plane(preKubeadmCommands=[*commands, f"echo {TEMPLATE}"], **settings)
    assert result.cluster["controlPlane"]["preKubeadm"] == commands


def test_what_is_installed_before_post_kubeadm_may_be_used_there(plane):
    assert plane(postKubeadmCommands=["crictl ps"]).cluster["controlPlane"]["postKubeadm"] == ["crictl ps"]


def test_a_command_that_may_need_a_dropped_file_is_named(plane):
    result = plane(files=[file("/etc/netplan/60-site.yaml")], preKubeadmCommands=["date", "netplan apply"])
    assert [task.partition(",")[0] for task in result.lines("to do") if "controlPlane" in task] == [
        "controlPlane.preKubeadm[1]: may need /etc/netplan/60-site.yaml"
    ]


def test_files_that_cannot_work_go_and_take_their_secrets_along(plane):
    secret = {"secret": {"name": "site", "key": "key"}}
    result = plane(
        users=[{"name": "miller"}],
        files=[
            file("/etc/motd", "first"),
            file("/etc/motd", "second"),
            file("/etc/systemd/system/mill.service", "[Service]\nUser=miller"),
            {"path": "/home/miller/.ssh/key", "contentFrom": secret},
        ],
    )
    assert result.cluster["controlPlane"]["files"] == [file("/etc/motd", "second")]
    assert "--secret" not in result.remarks


def test_keepalived_gives_way_to_the_virtual_ip(plane):
    result = plane(
        "metal",
        "metal-hosts",
        files=[
            file("/etc/keepalived/keepalived.conf", "virtual_ipaddress { 192.0.2.10 }"),
            file("/etc/haproxy/haproxy.cfg", "bind :8443"),
        ],
        preKubeadmCommands=["systemctl start keepalived", "systemctl start haproxy"],
    )
    assert result.cluster["api"] == {"port": 8443, "vip": {"address": "192.0.2.10"}}
    assert result.cluster["controlPlane"].keys() == {"machine", "hosts"}


def test_a_keepalived_for_another_address_stays(plane):
    result = plane("metal", "metal-hosts", files=[file("/etc/keepalived/keepalived.conf", "{ 192.0.2.100 }")])
    assert (result.cluster["api"]["host"], len(paths(result.cluster["controlPlane"]))) == ("192.0.2.10", 1)


def test_a_flag_goes_with_the_file_that_it_sees_through_a_mount(plane):
    def flags(content):
        server = {
            "extraVolumes": [{"hostPath": "/etc/site", "mountPath": "/in"}],
            "extraArgs": {"audit-policy-file": "/in/audit", "audit-log-path": "-", "etcd-prefix": "/site"},
        }
        result = plane(clusterConfiguration={"apiServer": server}, files=[file("/etc/site/audit", content)])
        return result.cluster["kubernetes"]["apiServerArgs"]

    assert flags("rules: []") == {"audit-policy-file": "/in/audit", "audit-log-path": "-", "etcd-prefix": "/site"}
    assert flags(TEMPLATE) == {"etcd-prefix": "/site"}


def test_a_file_that_names_something_in_a_dropped_volume_is_named(plane):
    volume = {"mountPath": "/run/kms/socket", "pathType": "Socket"}
    server = {"extraVolumes": [volume], "extraArgs": {"encryption-provider-config": "/etc/keys"}}
    result = plane(clusterConfiguration={"apiServer": server}, files=[file("/etc/keys", "endpoint: /run/kms/socket")])
    assert (
        "to do: kubernetes.apiServerArgs.encryption-provider-config: its file names /run/kms/socket" in result.remarks
    )


def test_kubelet_flags_for_what_our_machines_lack_go(plane):
    flags = {
        "container-runtime-endpoint": "unix:///run/crio/crio.sock",
        "cgroup-driver": "cgroupfs",
        "image-credential-provider-config": "/etc/providers.yaml",
        "image-credential-provider-bin-dir": "/opt/providers",
        "system-reserved": "cpu=1, memory=1Gi",
        "max-pods": "60",
    }
    result = plane(
        initConfiguration={"nodeRegistration": {"kubeletExtraArgs": flags}},
        files=[file("/etc/providers.yaml", "providers: []")],
    )
    assert result.cluster["controlPlane"]["kubeletArgs"] == {"max-pods": "60"}
    assert all(f"kubeletExtraArgs.{name} ({name}: " in result.remarks for name in flags.keys() - {"max-pods"})


def test_labels_and_taints_are_converted_one_by_one(tmp_path):
    documents = manifests("aws-borrowed")
    labels = "a=1,id={{ name | replace(',', '') }},node-role.kubernetes.io/worker=,b=2"
    taints = "c:NoSchedule,node.cluster.x-k8s.io/uninitialized:NoSchedule,d:Sometimes"
    spec_of(documents, "KubeadmConfig")["joinConfiguration"]["nodeRegistration"]["kubeletExtraArgs"] = [
        {"name": "node-labels", "value": labels},
        {"name": "register-with-taints", "value": taints},
    ]
    result = converted(documents, tmp_path)
    pool = result.cluster["pools"]["grind"]
    assert pool["labels"] == {
        "a": "1",
        "b": "2",
        "node.cluster.x-k8s.io/stone": "coarse",
        "node-role.kubernetes.io/worker": "",
    }
    assert pool["taints"] == ["c:NoSchedule", "dust:NoExecute"]
    gone = [line.partition(" (")[2].partition(":")[0] for line in result.lines("dropped") if "KubeadmConfig/" in line]
    assert gone == ["id", "node.cluster.x-k8s.io/uninitialized", "d"]


def test_a_control_planes_taint_gets_a_remedy_that_exists(plane):
    remarks = plane(joinConfiguration={"nodeRegistration": {"taints": [{"key": "b", "effect": "NoSchedule"}]}}).remarks
    assert "(b: only a pool has taints; once the cluster runs, use `kubectl taint node`)" in remarks


def test_what_validate_refuses_is_dropped_alone(tmp_path):
    documents = manifests("aws")
    spec_of(documents, "AWSCluster")["additionalTags"] = {"Name": "x", "team": "shop", "note": "a&b"}
    spec_of(documents, "KubeadmControlPlane")["clusterConfiguration"]["apiServer"]["certSANs"] = ["::1", "API.example"]
    spec_of(documents, "AWSMachineTemplate")["additionalSecurityGroups"] = [{"id": "sg-0a"}]
    result = converted(documents, tmp_path)
    assert (result.cluster["aws"]["tags"], result.cluster["api"]["extraNames"]) == ({"team": "shop"}, ["api.example"])
    assert "additionalTags.Name (Name: this tag is set by AWS" in result.remarks
    assert "securityGroupIds" not in result.cluster["controlPlane"]["machine"]  # It is in the old cluster's VPC.
    assert "a&b" not in result.remarks


def test_a_borrowed_vpc_gives_one_subnet_of_each_tier_in_a_zone(tmp_path):
    network = converted(manifests("aws-borrowed"), tmp_path).cluster["aws"]["network"]
    assert (network["privateSubnetIds"], network["publicSubnetIds"]) == (["subnet-0a"], ["subnet-0b"])


@pytest.mark.parametrize(
    ("settings", "expected", "words"),
    [
        ({}, {"deviceName": "/dev/sda"}, "/dev/sda, as in Metal3"),
        ({"hardwareProfile": "dell-raid"}, {"hctl": "0:2:0:0"}, "0:2:0:0, as in Metal3"),
        ({"hardwareProfile": "empty"}, None, "none, so the smallest disk is overwritten"),
        ({"rootDeviceHints": {}}, None, "none, so the smallest disk is overwritten"),
    ],
)
def test_a_host_without_hints_gets_the_disk_that_metal3_would_write(tmp_path, settings, expected, words):
    documents = manifests("metal", "metal-hosts")
    spec_of(documents, "BareMetalHost", "small").update(settings)
    result = converted(documents, tmp_path)
    assert result.cluster["metal"]["hosts"]["small"].get("rootDevice") == expected
    assert f"assumed: metal.hosts.small.rootDevice: {words}" in result.remarks


@pytest.mark.parametrize("settings", [{"rootDeviceHints": {"serial": "A1"}}, {"automatedCleaningMode": "Disabled"}])
def test_nothing_is_guessed_about_which_disks_are_erased(tmp_path, settings):
    documents = manifests("metal", "metal-hosts")
    spec_of(documents, "BareMetalHost", "small").update(settings)
    with pytest.raises(UsageError, match=f"BareMetalHost/small spec.{next(iter(settings))}: "):
        converted(documents, tmp_path)

"""`convert` maps Cluster API's production settings where the meaning stays the same, and reports the others."""

import pytest

from tests.support.converting import converted, manifests, spec_of

PATCHES, DROP_IN = "/etc/forge/patches", "/etc/systemd/system/containerd.service.d/proxy.conf"
PROXY = "[Service]\nEnvironment=HTTP_PROXY=http://gate:1 HTTPS_PROXY=http://gate:1\n"
TEMPLATE = "{{ ds.meta_data.hostname }}"


@pytest.fixture
def tuned(tmp_path):
    """Converts aws-tuned.yaml, with these keys in place of its own."""

    def convert(machine=(), cluster=(), **kubeadm):
        documents = manifests("aws-tuned")
        spec_of(documents, "KubeadmControlPlane").update(kubeadm)
        spec_of(documents, "AWSMachineTemplate").update(machine)
        spec_of(documents, "Cluster").update(cluster)
        return converted(documents, tmp_path)

    return convert


def arguments(*pairs):
    return [dict(zip(("name", "value"), pair.split("=", 1), strict=True)) for pair in pairs]


def patch(name, content):
    return {"path": f"{PATCHES}/kubeletconfiguration{name}", "content": content}


def test_every_setting_at_once(tuned):
    result = tuned()
    assert result.cluster["api"] == {"dns": {"name": "api.forge.example"}}
    assert result.cluster["kubernetes"] == {
        "version": "1.34.3",
        "apiServerArgs": {"api-audiences": ["tongs", "bellows"], "v": "2"},
        "etcdArgs": {"snapshot-count": "5000"},
        "mounts": [
            {"path": "/kms", "hostPath": "/run/kms", "readOnly": False, "component": "apiServer"},
            {"path": "/etc/rules", "readOnly": True, "component": "scheduler"},
        ],
        "proxy": {
            "http": "http://gate.example:3128",
            "https": "http://gate.example:3129",
            "noProxy": [".forge.example", "10.9.0.0/16"],
        },
    }
    assert result.cluster["controlPlane"] == {
        "count": 1,
        "labels": {"heat": "high", "node-role.kubernetes.io/anvil": ""},
        "kubelet": {"maxPods": 60, "resolvConf": "", "logging": {"verbosity": 3}},
        "machine": {
            "type": "m6i.large",
            "metadataHopLimit": 2,
            "rootDisk": {"sizeGiB": 50, "iops": 4000, "throughput": 250},
            "dataDisks": [{"sizeGiB": 200, "iops": 5000, "kmsKeyId": "alias/forge", "mount": "/var/lib/containerd"}],
        },
    }
    assert {line.partition(" (")[0].split(".", 2)[2] for line in result.lines("dropped")} == {
        *("host", "port", "metadata.labels.team"),
        *(f"clusterConfiguration.{part}.extraVolumes[0].name" for part in ("apiServer", "scheduler")),
        *("clusterConfiguration.scheduler.extraVolumes[0].pathType", "clusterConfiguration.etcd.local.extraArgs[1]"),
        *("diskSetup.filesystems[0].filesystem", "diskSetup.partitions[0]", "files[0].permissions"),
        *("diskSetup.filesystems[0].device", "spec.nonRootVolumes[0].deviceName"),
    }
    assert "to do: api.dns.name: its record leads to the old cluster" in result.remarks


def test_the_repeats_of_a_flag_stay_or_go_together(tuned):
    server = arguments(
        "authorization-mode=Node", "authorization-mode=RBAC", "api-audiences=a", f"api-audiences={TEMPLATE}"
    )
    kubelet = arguments("cluster-dns=169.254.0.9", "cluster-dns=10.96.0.10")
    result = tuned(
        clusterConfiguration={"apiServer": {"extraArgs": server}},
        joinConfiguration={"nodeRegistration": {"kubeletExtraArgs": kubelet}},
    )
    assert result.cluster["kubernetes"]["apiServerArgs"] == {"authorization-mode": ["Node", "RBAC"]}
    assert result.cluster["controlPlane"]["kubeletArgs"] == {"cluster-dns": ["169.254.0.9", "10.96.0.10"]}
    assert all(f"extraArgs[{index}] (api-audiences: it is a cloud-init" in result.remarks for index in (2, 3))


@pytest.mark.parametrize(
    ("volume", "flag", "stays"),
    [
        ({"mountPath": "/etc/kubernetes/pki"}, "oidc-ca-file=/etc/kubernetes/pki/ca.crt", True),
        ({"mountPath": "/etc/kubernetes/pki", "hostPath": "/srv"}, "oidc-ca-file=/etc/kubernetes/pki/ca.crt", False),
        ({"mountPath": "/var/log/a/log", "pathType": "FileOrCreate"}, "audit-log-path=/var/log/a/log", True),
        ({"mountPath": "/in", "hostPath": "/etc/lost", "pathType": "File"}, "oidc-ca-file=/in", False),
        ({"mountPath": "/in", "hostPath": f"/etc/{TEMPLATE}"}, "cert-dir=/in", False),
        ({"mountPath": "/in", "hostPath": "/"}, "cert-dir=/in", False),
    ],
)
def test_a_flag_outlives_its_mount_only_if_it_means_the_same(tuned, volume, flag, stays):
    server = {"extraVolumes": [volume], "extraArgs": arguments(flag)}
    result = tuned(clusterConfiguration={"apiServer": server}, files=[{"path": "/etc/lost", "content": TEMPLATE}])
    assert "mounts" not in result.cluster["kubernetes"]
    assert "apiServer.extraVolumes[0] (" in result.remarks
    assert ("apiServerArgs" in result.cluster["kubernetes"]) == stays


@pytest.mark.parametrize(("machine", "stays"), [({}, False), ({"ami": {"id": "ami-0a"}}, True)])
def test_only_an_image_of_ones_own_may_hold_a_mounted_file(tuned, machine, stays):
    server = {"extraVolumes": [{"mountPath": "/etc/site"}], "extraArgs": {"oidc-ca-file": "/etc/site/ca"}}
    assert (
        "apiServerArgs" in tuned(machine, clusterConfiguration={"apiServer": server}).cluster["kubernetes"]
    ) == stays


def test_patches_are_applied_in_the_order_of_their_names(tuned):
    operations = '[{"op": "add", "path": "/kubeReserved", "value": {"cpu": "1"}}]'
    result = tuned(
        files=[
            patch("2+json.json", operations),
            patch("1+merge.yaml", "maxPods: 70\n---\nsystemReserved: {cpu: 500m}"),
            patch("0.yaml", "{maxPods: 60, systemReserved: {memory: 1Gi}, kubeReserved: {memory: 1Gi}}"),
        ]
    )
    expected = {"maxPods": 70, "systemReserved": {"memory": "1Gi", "cpu": "500m"}, "kubeReserved": {"cpu": "1"}}
    assert result.cluster["controlPlane"]["kubelet"] == expected
    assert "files" not in result.cluster["controlPlane"]


def test_a_patchs_fields_are_converted_one_by_one(tuned):
    gone = {"maxPods": 9, "cgroupDriver": "cgroupfs", "providerID": "a", "tlsCertFile": "/a", "tlsPrivateKeyFile": "/b"}
    result = tuned(
        files=[
            patch(".yaml", str(gone | {"evictionHard": {"memory.available": "1Gi"}})),
            {"path": "/b", "content": "b"},
        ],
        initConfiguration={"nodeRegistration": {"kubeletExtraArgs": {"max-pods": "50"}}},
    )
    plane = result.cluster["controlPlane"]
    assert (list(plane["kubelet"]), plane["kubeletArgs"]) == (["evictionHard"], {"max-pods": "50"})
    assert all(f"files[0] ({name}: " in result.remarks for name in gone)
    assert "assumed: kubelet.evictionHard: " in result.remarks


@pytest.mark.parametrize(
    ("file", "commands"),
    [
        (patch(".yaml", "maxPods: null"), []),
        (patch(".yaml", "evictionHard: {$patch: replace}"), []),
        (patch(".yaml", "maxPods: [never-copy-this"), []),
        (patch(".yaml", "just text"), []),
        (patch("+json.json", '[{"op": "remove", "path": "/maxPods"}]'), []),
        (patch("+json.json", '[{"op": "add", "path": "/authentication", "value": {}}]'), []),
        (patch(".yaml", "maxPods: 1"), [f"sed -i s/1/$(nproc)/ {PATCHES}/*"]),
        ({"path": f"{PATCHES}/kubeletconfiguration.yaml", "contentFrom": {"secret": {"name": "a", "key": "b"}}}, []),
        ({"path": f"{PATCHES}/kube-apiserver.yaml", "content": "spec: {}"}, []),
    ],
)
def test_a_patch_that_is_not_exact_is_reported(tuned, file, commands):
    result = tuned(files=[file], preKubeadmCommands=commands)
    assert "kubelet" not in result.cluster["controlPlane"]
    assert "files[0] (it is written, but not applied" in result.remarks
    assert "patches.directory" in result.remarks
    assert "never-copy-this" not in result.remarks


@pytest.mark.parametrize(
    "files",
    [
        {DROP_IN: "[Service]\nEnvironment=HTTP_PROXY=http://gate:1"},
        {DROP_IN: PROXY.replace("//", "//me:never-copy-this@")},
        {DROP_IN: PROXY + "Environment=NO_PROXY=*"},
        {DROP_IN: PROXY + "Environment=http_proxy=http://other:1"},
        {DROP_IN: PROXY + 'Environment="unclosed'},
        {DROP_IN: PROXY + "LimitNOFILE=9"},
        {DROP_IN.replace("containerd", "kubelet"): PROXY},
        {DROP_IN: PROXY, DROP_IN.replace("containerd", "kubelet"): PROXY.replace("gate", "other")},
    ],
)
def test_a_proxy_that_is_in_doubt_stays_in_its_files(tuned, files):
    given = [{"path": path, "content": content} for path, content in files.items()]
    result = tuned(files=given)
    assert "proxy" not in result.cluster["kubernetes"]
    assert result.cluster["controlPlane"]["files"] == given
    assert "to do: kubernetes.proxy: is not set" in result.remarks
    assert "never-copy-this" not in result.remarks


def test_a_proxy_is_the_clusters_only_if_every_group_has_it(tmp_path):
    documents = manifests("aws")
    for kind, expected in (("KubeadmControlPlane", False), ("KubeadmConfigTemplate", True)):
        spec_of(documents, kind)["files"] = [{"path": DROP_IN, "content": PROXY}]
        assert ("proxy" in converted(documents, tmp_path).cluster["kubernetes"]) == expected


@pytest.mark.parametrize("host", ["forge-1.elb.amazonaws.com", "192.0.2.7", "*.forge.example", f"{TEMPLATE}.example"])
def test_an_endpoint_that_is_no_name_of_ones_own_is_reported(tuned, host):
    result = tuned(cluster={"controlPlaneEndpoint": {"host": host}})
    assert "api" not in result.cluster
    assert "dropped: Cluster/forge spec.controlPlaneEndpoint.host" in result.remarks
    assert "api.dns" not in result.remarks


def test_kubeadms_endpoint_gives_the_name_but_not_the_port(tuned):
    settings = {"controlPlaneEndpoint": "K8s.forge.example:443"}
    result = tuned(cluster={"controlPlaneEndpoint": {}}, clusterConfiguration=settings)
    assert result.cluster["api"] == {"dns": {"name": "k8s.forge.example"}}
    assert "controlPlaneEndpoint (its port: " in result.remarks
    assert "add this one to api.extraNames" in tuned(clusterConfiguration=settings).remarks


@pytest.mark.parametrize("version", ["v1beta3", "vip"])
def test_a_name_and_the_spread_on_powervs(tmp_path, version):
    documents = manifests("powervs", f"powervs-{version}")
    spec_of(documents, "IBMPowerVSCluster")["controlPlaneEndpoint"] = {"host": "api.power.example"}
    if version == "vip":
        spec_of(documents, "KubeadmControlPlane")["clusterConfiguration"]["controlPlaneEndpoint"] = "10.1.0.5"
    next(one for one in documents if one["kind"] == "KubeadmControlPlane")["spec"]["replicas"] = "3"
    result = converted(documents, tmp_path)
    assert result.cluster["api"]["dns"] == {"name": "api.power.example"}
    assert "zoneId" not in result.remarks
    assert "assumed: controlPlane.spread: true" in result.remarks


def test_a_control_planes_labels_are_those_of_a_join_and_never_reserved_ones(tuned):
    labels = "heat=low,clusterwright/pool=a,node-role.kubernetes.io/control-plane=,b=1"
    result = tuned(initConfiguration={"nodeRegistration": {"kubeletExtraArgs": {"node-labels": labels}}})
    assert result.cluster["controlPlane"]["labels"] == {"heat": "high", "b": "1", "node-role.kubernetes.io/anvil": ""}
    assert result.remarks.count("kubeletExtraArgs.node-labels (") == 3


@pytest.mark.parametrize(
    ("device", "kind", "letters", "stays"),
    [
        ("/dev/nvme1n1", "m6i.large", "b", True),
        ("/dev/nvme1n1", "m6id.large", "b", False),
        ("/dev/nvme1n1", "m6i.large", "bc", False),
        ("/dev/sdc", "m6i.large", "bc", True),
        ("/dev/sdc", "m6i.large", "b", False),
    ],
)
def test_a_disk_stays_only_if_its_folder_is_certain(tuned, device, kind, letters, stays):
    volumes = [{"deviceName": f"/dev/sd{letter}", "size": ord(letter)} for letter in letters]
    result = tuned(
        {"instanceType": kind, "nonRootVolumes": volumes},
        diskSetup={"filesystems": [{"device": device}]},
        mounts=[[device, "/srv/data"]],
        postKubeadmCommands=["ls /srv/data"],
    )
    expected = [{"sizeGiB": ord(letters[-1]), "mount": "/srv/data"}] if stays else None
    assert result.cluster["controlPlane"]["machine"].get("dataDisks") == expected
    assert result.remarks.count("do not show one folder for it") == len(letters) - stays
    assert ("may need the mount /srv/data" in result.remarks) != stays


def test_numbers_that_cannot_be_had_go_alone(tuned):
    volume = {"deviceName": "/dev/sdb", "size": 20, "type": "io1", "iops": 500}
    options = {"httpPutResponseHopLimit": 65}
    result = tuned({"rootVolume": volume, "nonRootVolumes": [volume], "instanceMetadataOptions": options})
    assert result.cluster["controlPlane"]["machine"] == {
        "type": "m6i.large",
        "rootDisk": {"sizeGiB": 20},
        "dataDisks": [{"sizeGiB": 20, "mount": "/var/lib/containerd"}],
    }
    assert all(f"{key} (" in result.remarks for key in ("rootVolume.iops", "nonRootVolumes[0].iops", "HopLimit"))


def test_a_bond_gets_each_hosts_own_addresses(tmp_path):
    result = converted(manifests("metal-bonded"), tmp_path)
    bond = {"macs": ["52:54:00:00:00:0a", "52:54:00:00:01:0a"], "mode": "802.3ad"}
    assert result.cluster["metal"]["hosts"]["twin"]["bond"] == bond
    assert "dropped: Metal3DataTemplate/paired spec.networkData.links.bonds[0].bondXmitHashPolicy" in result.remarks


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda documents: documents[-1].pop("status"), "(twin: the manifests lack the MAC address"),
        (lambda documents: documents[-2]["spec"]["networkData"].pop("networks"), "(only one bond, which has the"),
        (lambda documents: documents.pop(-2), "spec.template.spec.dataTemplate.name"),
        (
            lambda documents: spec_of(documents, "Metal3MachineTemplate").update(networkData={"name": "a"}),
            "paired (the",
        ),
    ],
)
def test_a_bond_that_is_not_certain_is_reported(tmp_path, edit, words):
    edit(documents := manifests("metal-bonded"))
    result = converted(documents, tmp_path)
    assert "bond" not in result.cluster["metal"]["hosts"]["twin"]
    assert words in result.remarks


def test_a_disk_that_held_etcds_data_goes_on_holding_it(tuned):
    result = tuned(
        {"nonRootVolumes": [{"deviceName": "/dev/sdb", "size": 20}]},
        clusterConfiguration={"etcd": {"local": {"dataDir": "/var/lib/etcddisk/etcd"}}},
        diskSetup={"filesystems": [{"device": "/dev/sdb"}]},
        mounts=[["/dev/sdb", "/var/lib/etcddisk"]],
        preKubeadmCommands=["rmdir /var/lib/etcddisk/lost+found"],
    )
    assert result.cluster["controlPlane"]["machine"]["dataDisks"] == [{"sizeGiB": 20, "mount": "/var/lib/etcd"}]
    assert "lost+found, which Clusterwright removes" in result.remarks

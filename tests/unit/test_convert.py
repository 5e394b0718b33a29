"""`clusterwright convert`, on manifests of our own."""

import json

import pytest
import yaml

from clusterwright.spec import parse_spec
from clusterwright.spec.stack_file import read_stack_file
from clusterwright_cli.convert.command import convert_files
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.variables import Variables
from clusterwright_cli.errors import UsageError
from tests.support.project import REPOSITORY

MANIFESTS = REPOSITORY / "tests" / "manifests"
AWS = (MANIFESTS / "aws.yaml").read_text()
DIGEST = "ab" * 32


@pytest.fixture
def convert(tmp_path, capsys, monkeypatch):
    """Takes names and texts. Gives the cluster as a stack file's reader sees it, and standard error."""
    for name, value in {"NAME": "shop", "CHECKSUM": DIGEST, "PODS": "", "PLANES": ""}.items():
        monkeypatch.setenv(name, value)

    def call(*sources, cluster=None):
        files = [tmp_path / f"{index}.yaml" for index in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_bytes(source.encode() if "\n" in source else (MANIFESTS / f"{source}.yaml").read_bytes())
        convert_files(files, cluster)
        printed = capsys.readouterr()
        assert "never-copy" not in printed.out + printed.err
        (tmp_path / "Pulumi.dev.yaml").write_text(printed.out)
        parse_spec(converted := read_stack_file(tmp_path / "Pulumi.dev.yaml").cluster)
        return converted, printed.err

    return call


def test_aws(convert):
    machine = {"type": "m6i.large", "rootDisk": {"sizeGiB": 60, "iops": 9000}}
    assert convert("aws")[0] == {
        "name": "shop",
        "kubernetes": {"version": "1.34.3", "podCidr": "100.64.0.0/16", "apiServerArgs": {"audit-log-maxage": "030"}},
        "api": {"extraNames": ["api.example.com"], "allowedCidrs": ["203.0.113.0/24"]},
        "aws": {
            "region": "us-west-2",
            "zones": ["us-west-2a", "us-west-2b"],
            "network": {"cidr": "10.8.0.0/16", "nat": "perZone"},
            "tags": {"team": "shop", "note": ""},
        },
        "controlPlane": {"count": 3, "rollout": {"drainTimeout": "5m0s"}, "machine": machine},
        "pools": {
            "batch": {
                "count": 2,
                "version": "1.33.4",
                "zones": ["us-west-2b"],
                "rollout": {"surge": 2},
                "machine": machine,
                "kubeletArgs": {"max-pods": "60"},
                "labels": {"work": "batch", "spare": ""},
                "taints": ["work=batch:NoSchedule"],
                "files": [{"path": "/etc/motd", "content": "hello\n", "mode": "0640"}],
                "preKubeadm": ['echo "$HOME ${USER}"'],
            }
        },
    }


def test_all_that_is_dropped_is_listed_and_nothing_else(convert):
    lines = [line.partition(" (")[0].split()[-1] for line in convert("aws")[1].splitlines() if line.startswith("drop")]
    rule, kubeadm = "spec.controlPlaneLoadBalancer.ingressRules[1]", "spec.kubeadmConfigSpec.clusterConfiguration"
    assert sorted(lines) == [
        "Secret/shop-login",
        "spec.bastion.enabled",
        "spec.clusterNetwork.pods.cidrBlocks[1]",
        *(f"{rule}.{key}" for key in ("cidrBlocks[0]", "fromPort", "protocol", "toPort")),
        f"{kubeadm}.apiServer.extraArgs.cloud-provider",
        "spec.strategy.rollingUpdate.maxUnavailable",
        *(f"spec.template.spec.{key}" for key in ("files[0].owner", "iamInstanceProfile", "preKubeadmCommands[1]")),
    ]


@pytest.mark.parametrize(
    ("tags", "expected"), [("{}", "vpcId"), ("{sigs.k8s.io/cluster-api-provider-aws/cluster/shop: owned}", "nat")]
)
def test_a_vpc_is_borrowed_unless_the_old_cluster_owns_it(convert, tags, expected):
    subnets = [{"id": f"subnet-{n}", "availabilityZone": "us-west-2b", "isPublic": n == 1} for n in (0, 1)]
    network = f"network: {{vpc: {{id: vpc-1, tags: {tags}}}, subnets: {json.dumps(subnets)}}}"
    converted, _ = convert(
        AWS.replace("network: {vpc: {cidrBlock: 10.8.0.0/16, availabilityZoneUsageLimit: 2}}", network)
    )
    borrowed = {"vpcId": "vpc-1", "privateSubnetIds": ["subnet-0"], "publicSubnetIds": ["subnet-1"]}
    assert converted["aws"]["network"] == {"vpcId": borrowed, "nat": {"nat": "perZone"}}[expected]


@pytest.mark.parametrize("version", ["v1beta2", "v1beta3"])
def test_powervs_from_several_files(convert, version):
    converted, _ = convert(f"powervs-{version}", "powervs")
    assert converted["powervs"] == {
        "zone": "wdc06",
        "resourceGroup": "default",
        "network": {"dhcp": {"cidr": "172.21.0.0/24", "snat": False}},
        "vpc": {"region": "us-east"},
    }
    assert (converted["api"], converted["kubernetes"]["schedulerArgs"]) == ({"internal": True}, {"v": "4"})
    assert converted["controlPlane"]["machine"] == {
        "processors": 0.5,
        "processorType": "capped",
        "memoryGiB": 8,
        "keyName": "ops",
        "image": {"bucket": "power-oss-bucket", "region": "us-south", "object": "node.ova.gz"},
    }


def test_metal_names_free_hosts_that_fit(convert, run, tmp_path):
    converted, remarks = convert("metal", "metal-hosts")
    assert converted["controlPlane"] == {
        "hosts": ["big"],
        "machine": {
            "image": {"url": "https://images.example.com/node.img", "checksum": f"sha256:{DIGEST}", "format": "raw"}
        },
    }
    assert converted["metal"]["hosts"] == {
        "small": {"bootMac": "52:54:00:00:00:02", "rootDevice": {"deviceName": "/dev/sda"}},
        "big": {
            "bootMac": "52:54:00:00:00:03",
            "bootMode": "uefiSecureBoot",
            "rootDevice": {"serialNumber": "0012"},
            "bmc": {
                "address": "redfish://192.0.2.203/redfish/v1/Systems/1",
                "password": {"secret": "clusterwright:big-password"},
                "verifyTls": False,
            },
        },
    }
    assert "dropped: BareMetalHost/busy (it is in use" in remarks
    assert "pulumi config set --secret clusterwright:big-password" in run("validate", "Pulumi.dev.yaml").stdout


def test_what_the_manifests_do_not_say_becomes_a_placeholder(convert, run, monkeypatch):
    monkeypatch.setenv("CHECKSUM", "https://images.example.com/SHA256SUMS")
    remarks, report = convert("metal")[1], run("validate", "Pulumi.dev.yaml").stdout
    for field in ("metal.hosts.control-plane-host-0", "controlPlane.machine.image.checksum"):
        assert f"to do: {field}: is a placeholder" in remarks
        assert f"warning: {field}: is a placeholder" in report


@pytest.mark.parametrize("metadata", ["\n  name: batch\n  resourceVersion: '7'", "{name: batch, resourceVersion: '7'}"])
def test_what_a_cluster_stored_is_not_filled_in_again(convert, metadata):
    stored = AWS.replace("metadata: {name: batch}", f"metadata: {metadata}")
    assert convert(stored.replace("$${USER}", "${NAME}"))[0]["pools"]["batch"]["preKubeadm"] == ['echo "$HOME ${NAME}"']
    assert "filled in from the environment: NAME\n" in convert("aws")[1]


@pytest.mark.parametrize("password", ["${ss!w0rd}", "*hunter2", "${hunter2}"])
@pytest.mark.parametrize(
    "document",
    [
        "kind: List\nitems:\n- kind: Secret\n  stringData:\n    password: PASSWORD\n",
        "kind: List\nitems:\n- kind: Secret\n  stringdata:\n    password: PASSWORD\n",
        "kind: SecretList\nitems:\n- stringData:\n    password: PASSWORD\n",
        "kind: secret\nstringData:\n  password: PASSWORD\n",
        "  kind: Secret\n  stringData:\n    password: PASSWORD\n",
        '{"kind": "Secret", "data": {"password": PASSWORD}}\n',
    ],
)
def test_no_message_quotes_a_secret_however_it_is_written(convert, document, password):
    with pytest.raises(UsageError, match=r"1\.yaml, line 1: this document cannot be read; remove its Secrets"):
        convert("aws", document.replace("PASSWORD", password))


def test_a_secret_hides_no_manifest_that_follows_it_without_a_separator(convert):
    with pytest.raises(UsageError, match=r"1\.yaml, line 4: this is a second kind; put a line of ---"):
        convert("aws", "kind: Secret\ndata: {}\napiVersion: cluster.x-k8s.io/v1beta1\nkind: MachineDeployment\n")


@pytest.mark.parametrize("text", ["0x5000c500a1b2c3d4", "1234E5", "1.10", "0644", "+49"])
def test_text_that_looks_like_a_number_keeps_its_spelling(convert, text):
    assert convert(AWS.replace("team: shop", f"team: {text}"))[0]["aws"]["tags"]["team"] == text


def test_secrets_whose_names_run_together_get_a_key_each():
    draft = Draft(None, {}, None)
    first, second, again = (draft.secret(*pair) for pair in [("a-b", "c"), ("a", "b-c"), ("a-b", "c")])
    assert first == again != second
    assert draft.secrets[second["secret"]] == "b-c of the Secret a"


def test_a_host_that_is_in_use_in_other_words_is_left_out_too(convert):
    hosts = (MANIFESTS / "metal-hosts.yaml").read_text()
    hosts = hosts.replace("consumerRef: {kind: Metal3Machine, name: old}", "externallyProvisioned: yes")
    assert "busy" not in convert("metal", hosts)[0]["metal"]["hosts"]


def test_a_flag_goes_if_nothing_writes_its_file_into_the_volume(convert):
    audited = "extraVolumes: [{mountPath: /etc/audit}], extraArgs: {audit-policy-file: /etc/audit/policy, "
    converted, remarks = convert(AWS.replace("extraArgs: {", audited))
    assert "apiServerArgs" not in converted["kubernetes"]
    assert "audit-policy-file: it names a file that nothing writes" in remarks
    assert "audit-log-maxage: it goes with audit-policy-file" in remarks


def test_windows_text_and_one_of_several_clusters(convert):
    both = "\ufeff" + (AWS + "---\n" + AWS.split("---")[0].replace("${NAME}", "other")).replace("\n", "\r\n")
    assert convert(both, cluster="shop")[0] == convert("aws")[0]
    assert convert(AWS.replace("\n", "\r") + "\n")[0] == convert("aws")[0]
    with pytest.raises(UsageError, match="shop, other; choose one with --cluster"):
        convert(both)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("${A} ${ A } ${A:=x} ${A:-x}", "a a a a"),
        ("${B:=x} ${B:-y} ${B=z} ${EMPTY:=x} <${EMPTY}>", "x y z x <>"),
        ('${B:=["1.0/8"]} ${B:=${A}-1} ${B:-{}}', '["1.0/8"] a-1 {}'),
        ("$A $$ $${A} $(date)", "$A $ ${A} $(date)"),
    ],
)
def test_variables(text, expanded):
    assert Variables({"A": "a", "EMPTY": ""}).expand(text) == expanded


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("{kind: KubeadmControlPlane,", "{kind: AWSManagedControlPlane,", "EKS (AWSManagedControlPlane) cannot be"),
        ("{kind: AWSCluster,", "{kind: IBMVPCCluster,", "IBM Cloud VPC (IBMVPCCluster) cannot be"),
        ("  clusterNetwork:", "  topology: {class: a}\n  clusterNetwork:", "a ClusterClass cannot be converted"),
        ("      files:", "      format: ignition\n      files:", "builds no Ignition machines"),
        ("controlplane.cluster.x-k8s.io/v1beta1", "controlplane.cluster.x-k8s.io/v1alpha4", "export it as v1beta1"),
        ("metadata: {name: large}", "metadata: {name: large, namespace: b}", "AWSMachineTemplate/large is in none"),
        ("region: us-west-2", "region: ${UNSET_A}${UNSET_B}", "not set: UNSET_A, UNSET_B"),
        ("region: us-west-2", "region: ${A,,}", "Cannot expand ${A,,}"),
        ("region: us-west-2", "region: [a]", "AWSCluster/network spec.region: must be a single value"),
        ("region: us-west-2", "region: a: b", "0.yaml, line 14: mapping values are not allowed"),
        ("replicas: 2", "replicas: two", "spec.replicas: must be a whole number"),
        ("${PLANES:-3}", "2", "controlPlane.count = 2: must be odd"),
        ("fromPort: 6443, toPort: 6443", "fromPort: 1, toPort: 2", "none lets a range reach the API"),
        ("kind: Cluster\n", "", "line 1: this is no Kubernetes manifest"),
    ],
)
def test_refusals(convert, old, new, words):
    assert old in AWS
    with pytest.raises(UsageError) as caught:
        convert(AWS.replace(old, new))
    assert words in str(caught.value)


def test_any_field_may_be_of_any_type_without_a_traceback(convert):
    """Each line of each manifest in turn, with a value of the wrong shape."""
    refused = 0
    for names in (["aws"], ["powervs", "powervs-v1beta3"], ["metal", "metal-hosts"]):
        lines = "\n---\n".join((MANIFESTS / f"{name}.yaml").read_text() for name in names).splitlines()
        for index, line in enumerate(lines):
            odd = ("[[1]]", "{a: [1]}", "7", "null")[index % 4]
            try:
                convert("\n".join([*lines[:index], f"{line.partition(': ')[0]}: {odd}", *lines[index + 1 :]]))
            except UsageError:
                refused += 1
    assert refused > 100


def test_the_command_prints_only_the_stack_file_on_standard_output(run):
    done = run("convert", MANIFESTS / "powervs.yaml", MANIFESTS / "powervs-v1beta3.yaml")
    assert yaml.safe_load(done.stdout)["config"]["clusterwright:cluster"]["name"] == "power"
    assert run("convert", MANIFESTS / "powervs.yaml", status=2).stdout == ""

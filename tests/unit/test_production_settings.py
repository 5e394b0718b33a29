"""Flags, mounts, the kubelet's settings, `machineDefaults` and the proxy, from the spec to the machine's files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from clusterwright.addons.addon import AGENT, CLOUD_CONTROLLER, Facts
from clusterwright.addons.content import manifests_of, offline_objects
from clusterwright.aws.cloud_controller import aws_cloud_controller
from clusterwright.boot.cloud_config import ClusterBoot, node_config
from clusterwright.boot.kubeadm import PATCHES, Node
from clusterwright.boot.proxy import PROXY_FILE
from clusterwright.clouds.plan import make_plan
from clusterwright.layout.proxy import direct_hosts
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.node_checks import node_warnings
from tests.support import checkers
from tests.support.boot import BOOT, KEYS
from tests.support.planned import Stack, said
from tests.support.specs import merged, metal_spec, powervs_spec, spec

PROXY = {"kubernetes": {"proxy": {"https": "http://proxy.corp.example:3128/", "noProxy": ["*.Corp.example"]}}}
CONTROL_PLANES = ["control-plane-0", "control-plane-1", "control-plane-2"]


def files_of(group="control-plane", **keys):
    plan = make_plan(parse_spec(spec(1, 1, backup=False, **keys)), Path())
    boot = ClusterBoot(plan.layout.spec, KEYS, ["api.elb.example.com"], Facts(), plan.addons.wanted, {"key": "hidden"})
    text = node_config(boot, plan.layout.groups[group], Node("node", "10.0.0.4"), founder=group == "control-plane")
    return {file["path"]: file["content"] for file in yaml.safe_load(text)["write_files"]}


def kubernetes(**keys):
    return {"kubernetes": keys}


def kubelet(**fields):
    return {"pools": {"general": {"kubelet": fields}}}


def test_mounts_reach_their_component_and_spare_a_flag_its_own():
    mounts = [
        {"path": "/etc/site/"},
        {"path": "/run/kms", "hostPath": "/var/kms", "readOnly": False, "component": "scheduler"},
    ]
    flags = {"authentication-config": "/etc/site/authentication.yaml"}
    _, cluster = yaml.safe_load_all(files_of(**kubernetes(mounts=mounts, apiServerArgs=flags))[f"{BOOT}/kubeadm.yaml"])

    def ours(component):
        volumes = cluster[component]["extraVolumes"]
        return [(v["hostPath"], v["mountPath"], v["readOnly"]) for v in volumes if "kubernetes" not in v["mountPath"]]

    assert ours("apiServer") == [("/etc/site", "/etc/site", True)]
    assert (ours("scheduler"), ours("controllerManager")) == ([("/var/kms", "/run/kms", False)], [])


def test_a_group_inherits_the_defaults_and_its_own_keys_win():
    defaults = {
        "kubelet": {"maxPods": "60", "systemReserved": {"cpu": 0.5, "memory": "1Gi"}},
        "kubeletArgs": {"v": 2},
        "files": [{"path": "/etc/a", "content": "shared"}, {"path": "/etc/b", "content": {"secret": "key"}}],
        "preKubeadm": ["first"],
    }
    own = {"kubelet": {"systemReserved": {"memory": "2Gi"}}, "files": [{"path": "/etc/a", "content": "own"}]}
    files = files_of("general", machineDefaults=defaults, pools={"general": own | {"preKubeadm": ["second"]}})
    settings = json.loads(files[f"{PATCHES}/kubeletconfiguration+merge.json"])
    assert settings == {"maxPods": 60, "systemReserved": {"cpu": "0.5", "memory": "2Gi"}}
    assert (files["/etc/a"], files["/etc/b"], files[f"{BOOT}/pre-kubeadm.sh"]) == ("own", "hidden", "first\nsecond\n")
    assert files_of(machineDefaults=defaults)["/etc/a"] == "shared"


def test_moving_a_setting_to_the_defaults_rolls_only_the_groups_that_gain_it():
    own = {
        "kubelet": {"maxPods": 60},
        "preKubeadm": ["true"],
        "files": [{"path": "/etc/a", "content": {"secret": "key"}}],
    }
    stack = Stack(spec(3, 1, pools={"general": own}), {"key": "first"})
    plan = stack.up({"machineDefaults": own, "pools": {"general": dict.fromkeys(own)}})
    assert (list(plan.changes.rolled), stack.is_settled()) == (CONTROL_PLANES, True)
    stack.secrets["key"] = "second"
    assert list(stack.plan().changes.rolled) == [*CONTROL_PLANES, "general-0"]


def test_one_hard_threshold_leaves_the_others_on():
    files = files_of("general", **kubelet(evictionHard={"memory.available": "1Gi"}))
    thresholds = json.loads(files[f"{PATCHES}/kubeletconfiguration+merge.json"])["evictionHard"]
    assert (thresholds["memory.available"], thresholds["nodefs.available"], len(thresholds)) == ("1Gi", "10%", 5)


def test_a_list_of_one_value_rolls_nothing():
    stack = Stack(spec(**kubernetes(apiServerArgs={"v": 2})))
    assert stack.plan(kubernetes(apiServerArgs={"v": [2]})).changes.rolled == {}


@pytest.mark.parametrize(
    ("edit", "rolled"),
    [
        (kubernetes(etcdArgs={"quota-backend-bytes": 2**32}), CONTROL_PLANES),
        (kubernetes(mounts=[{"path": "/etc/site"}]), CONTROL_PLANES),
        ({"api": {"dns": {"name": "API.example.com."}}}, CONTROL_PLANES),
        (kubelet(maxPods=50), ["general-0"]),
        (PROXY, [*CONTROL_PLANES, "general-0"]),
    ],
)
def test_each_key_rolls_the_machines_that_use_it_as_it_comes_and_as_it_goes(edit, rolled):
    stack = Stack(spec(3, 1))
    plain = stack.spec
    assert (list(stack.up(edit).changes.rolled), stack.is_settled()) == (rolled, True)
    stack.spec = plain
    assert list(stack.plan().changes.rolled) == rolled


def test_the_proxy_reaches_the_services_and_the_commands_and_spares_the_cluster():
    files = files_of(**merged(PROXY, kubernetes(mirrors={"packages": "https://apt.corp.example"})))
    variables = dict(line.split("=") for line in files[PROXY_FILE].splitlines())
    assert variables["http_proxy"] == variables["HTTPS_PROXY"] == "http://proxy.corp.example:3128"
    own = {"api.elb.example.com", "10.0.0.0/16", "192.168.0.0/16", "10.96.0.0/12", ".svc", "169.254.169.254"}
    assert set(variables["no_proxy"].split(",")) >= {*own, ".corp.example"}
    assert [path.split("/")[4] for path, text in files.items() if f"EnvironmentFile={PROXY_FILE}" in text] == [
        "containerd.service.d",
        "kubelet.service.d",
    ]
    assert 'Acquire::https::Proxy::apt.corp.example "DIRECT";' in files["/etc/apt/apt.conf.d/80clusterwright-proxy"]
    assert not any("proxy.env" in text for text in files_of().values())


def test_each_of_our_pods_that_calls_the_cloud_follows_the_proxy():
    stack = Stack(spec(addons={"ebs-csi": {}, "metrics-server": {}}))
    plan = stack.plan(PROXY)
    assert set(plan.addons.edited) == {AGENT, CLOUD_CONTROLLER, "addons.ebs-csi"}
    facts = Facts(controller=[aws_cloud_controller(plan.layout.spec.kubernetes.version, "name")])
    for field in plan.addons.edited:
        assert str(manifests_of(plan.addons.wanted[field], facts)).count("HTTPS_PROXY") == 1, field


@pytest.mark.parametrize(
    ("document", "machines"),
    [
        (metal_spec(), "192.0.2.0/24"),
        (powervs_spec(powervs={"network": {"dhcp": {"cidr": "172.30.0.0/24"}}}), "172.30.0.0/24"),
        (powervs_spec(powervs={"workspace": {"id": "a"}, "network": {"id": "b"}}), "172.16.0.0/12"),
    ],
)
def test_machines_reach_each_other_directly(document, machines):
    assert machines in direct_hosts(parse_spec(merged(document, PROXY)))


def test_a_mirror_within_a_range_is_named_for_programs_that_know_no_ranges():
    document = spec(**merged(PROXY, kubernetes(mirrors={"packages": "http://10.0.3.4:8080/k8s"})))
    assert "10.0.3.4" in direct_hosts(parse_spec(document))


SHARED_FILE = {
    "machineDefaults": {"files": [{"path": "/etc/a", "content": ""}, {"path": "/var/lib/etcd/a", "content": ""}]}
}
REFUSED = [
    (kubernetes(apiServerArgs={"v": []}), "kubernetes.apiServerArgs.v", "remove the key"),
    (kubernetes(apiServerArgs={"anonymous-auth": [True, False]}), "apiServerArgs.anonymous-auth", "probes"),
    (kubernetes(apiServerArgs={"tls-sni-cert-key": ["/dev/a", "/b.crt"]}), "tls-sni-cert-key", "nothing writes"),
    (kubernetes(apiServerArgs={"encryption-provider-config-automatic-reload": False}), "reload", "rotated"),
    (kubernetes(etcdArgs={"unsafe-no-sync": True}), "kubernetes.etcdArgs.unsafe-no-sync", "loses"),
    (kubernetes(etcdArgs={"force-new-cluster": True}), "force-new-cluster", "backup.restore"),
    (kubernetes(etcdArgs={"data-dir": "/data"}), "data-dir", "/var/lib/etcd"),
    (kubernetes(etcdArgs={"quota-backend-bytes": "8Gi"}), "quota-backend-bytes", "only digits"),
    (kubernetes(etcdArgs={"snapshot_count": 5}), "snapshot_count", "snapshot-count"),
    (kubernetes(etcdArgs={"heartbeat-interval": 250}), "election-timeout", "five times"),
    (kubernetes(etcdArgs={"listen-metrics-urls": "http://0.0.0.0:9000"}), "listen-metrics-urls", "2381"),
    (kubernetes(mounts=[{"path": "site"}]), "kubernetes.mounts[0].path", "absolute"),
    (kubernetes(mounts=[{"path": "/a"}, {"path": "/a/"}]), "kubernetes.mounts[1].path", "twice"),
    (kubernetes(mounts=[{"path": "/etc/kubernetes/pki"}]), "mounts[0].path", "already"),
    (kubernetes(mounts=[{"path": "/usr"}]), "mounts[0].path", "hide /usr/local/bin"),
    (kubernetes(mounts=[{"path": "/etc/kubernetes", "hostPath": "/srv"}]), "mounts[0].path", "hide"),
    (kubernetes(mounts=[{"path": "/var/log/kubernetes/audit"}]), "mounts[0].path", "audit log"),
    (kubernetes(proxy={"noProxy": ["a"]}), "kubernetes.proxy", "give http"),
    (kubernetes(proxy={"http": "proxy:3128"}), "kubernetes.proxy.http", "http://"),
    (kubernetes(proxy={"http": "http://p", "noProxy": ["a,b; id"]}), "noProxy[0]", "one name"),
    ({"api": {"dns": {"name": "https://api.example.com"}}}, "api.dns.name", "DNS name"),
    ({"api": {"dns": {"name": "10.0.0.1"}}}, "api.dns.name", "DNS name"),
    (kubelet(maxpods=50), "pools.general.kubelet.maxpods", "did you mean maxPods"),
    (kubelet(maxPods="many"), "pools.general.kubelet.maxPods", "whole number"),
    (kubelet(maxPods=1), "pools.general.kubelet.maxPods", "no room"),
    (kubelet(shutdownGracePeriod=30), "kubelet.shutdownGracePeriod", "unit"),
    (kubelet(shutdownGracePeriod="10s", shutdownGracePeriodCriticalPods="1m"), "CriticalPods", "longer"),
    (kubelet(systemReserved={"memory": "1GB"}), "kubelet.systemReserved", "1Gi"),
    (kubelet(evictionHard={"memory": "1Gi"}), "kubelet.evictionHard", "memory.available"),
    (kubelet(evictionSoft={"memory.available": "1Gi"}), "kubelet.evictionSoft", "evictionSoftGracePeriod"),
    (kubelet(imageGCHighThresholdPercent=70), "imageGCHighThresholdPercent", "(80)"),
    (kubelet(cpuManagerPolicy="static"), "kubelet.cpuManagerPolicy", "systemReserved"),
    (kubelet(kubeReserved={"memory": "10%"}), "kubelet.kubeReserved", "500m"),
    (kubelet(containerLogMaxFiles=1), "kubelet.containerLogMaxFiles", "from 2"),
    (kubelet(logging={"verbosity": "loud"}), "kubelet.logging", "whole number"),
    (kubelet(shutdownGracePeriod="9s", shutdownGracePeriodByPodPriority=[{"priority": 0}]), "PodPriority", "keep one"),
    (kubernetes(apiServerArgs={"service-account-issuer": ["a", "a"]}), "service-account-issuer", "twice"),
    (kubernetes(mounts=[{"path": "/etc/kubernetes/pki/site", "hostPath": "/opt/site"}]), "[0].path", "read-only"),
    (kubernetes(mounts=[{"path": "/var/log", "hostPath": "/data"}]), "[0].path", "read-only /var/log"),
    (kubelet(systemReserved={"memory": "512m"}), "kubelet.systemReserved", "write 512Mi"),
    (kubelet(tlsCipherSuites=["ECDHE-RSA-AES128-GCM-SHA256"]), "kubelet.tlsCipherSuites", "Go's names"),
    (kubernetes(apiServerArgs={"enable-admission-plugins": ["NodeRestriction", "EventRateLimit"]}), "plugins", "file"),
    (kubernetes(apiServerArgs={"disable-admission-plugins": "AlwaysPullImage"}), "plugins", "AlwaysPullImages?"),
    ({"pools": {"general": {"taints": [{"key": "a"}]}}}, "taints[0]", "key=value:Effect"),
    ({"api": {"dns": "api.example.com"}}, "api.dns", "{name: "),
    (kubelet(registerNode=False), "kubelet.registerNode", "remove this field"),
    (kubelet(registerWithTaints=[]), "kubelet.registerWithTaints", "use taints"),
    (kubelet(maxPods=50) | {"machineDefaults": {"kubeletArgs": {"max-pods": 60}}}, "kubelet.maxPods", "keep one"),
    (
        {"machineDefaults": {"kubeletArgs": {"register-node": False}}},
        "machineDefaults.kubeletArgs.register-node",
        "remove",
    ),
    (
        SHARED_FILE | {"controlPlane": {"files": [{"path": "/etc/a", "content": ""}]}},
        "machineDefaults.files[1].path",
        "etcd",
    ),
    ({"controlPlane": {"machine": {"files": []}}}, "controlPlane.machine.files", "move it"),
    ({"controlPlane": {"spread": True}}, "controlPlane.spread", "only for PowerVS"),
]


@pytest.mark.parametrize(("edit", "field", "words"), REFUSED, ids=[field for _, field, _ in REFUSED])
def test_a_setting_that_cannot_work_is_refused_once_with_its_field_and_a_remedy(edit, field, words):
    with pytest.raises(SpecError) as raised:
        parse_spec(spec(1, 1, **edit))
    (problem,) = raised.value.problems
    assert (problem.field.endswith(field), words in problem.message) == (True, True), problem


def test_a_proxys_login_is_refused_and_not_shown():
    with pytest.raises(SpecError, match="no login") as raised:
        parse_spec(spec(**kubernetes(proxy={"http": "http://me:hunter2@proxy:3128"})))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (kubelet(aFieldOfTheFuture=1), "may ignore it"),
        (kubelet(serverTLSBootstrap=True), "nothing approves"),
        (kubelet(authentication={"anonymous": {"enabled": True}}), "no credentials"),
        (kubelet(clusterDNS=["8.8.8.8"]), "not CoreDNS's address"),
        (kubernetes(apiServerArgs={"enable-admission-plugins": ["NodeRestriction", "AlwaysPullImages"]}), ""),
    ],
)
def test_a_doubtful_setting_is_warned_of(edit, words):
    warnings = node_warnings(parse_spec(spec(1, 1, **edit)))
    assert [words in warning for warning in warnings] == [True] * bool(words)


def test_kubeadm_writes_repeated_flags_in_their_order_and_etcds_last(tmp_path):
    issuers = ["https://z.example.com", "https://m.example.com", "https://a.example.com"]
    settings = kubernetes(apiServerArgs={"service-account-issuer": issuers}, etcdArgs={"snapshot-count": 7})
    files = files_of(**settings, machineDefaults={"kubelet": {"maxPods": 60}})
    for path in (path for path in files if path.startswith(BOOT)):
        (local := tmp_path / path.removeprefix(f"{BOOT}/")).parent.mkdir(parents=True, exist_ok=True)
        local.write_text(files[path].replace(BOOT, str(tmp_path)))

    def command(*phase, pod):
        arguments = ["init", "phase", *phase, "--dry-run", "--config", tmp_path / "kubeadm.yaml"]
        environment = {"KUBEADM_INIT_DRYRUN_DIR": str(tmp_path), "PATH": os.defpath}
        subprocess.run([*checkers.kubeadm(), *arguments], env=environment, check=True, capture_output=True, timeout=60)
        return yaml.safe_load((tmp_path / f"{pod}.yaml").read_text())["spec"]["containers"][0]["command"]

    flags = command("control-plane", "apiserver", pod="kube-apiserver")
    assert [flag.partition("=")[2] for flag in flags if "account-issuer" in flag] == issuers
    assert command("etcd", "local", pod="etcd")[-1] == "--snapshot-count=7"


def test_the_agent_that_a_payload_carries_has_every_module_that_it_needs(tmp_path):
    addon = make_plan(parse_spec(spec()), Path()).addons.wanted[AGENT]
    (tmp_path / "agent").mkdir()
    for name, text in next(item["data"] for item in offline_objects(addon) if "data" in item).items():
        (tmp_path / "agent" / name).write_text(text)
    done = subprocess.run([sys.executable, "-S", "-m", "agent"], cwd=tmp_path, env={}, capture_output=True, check=False)
    assert done.stderr.endswith(b"KeyError: 'CLUSTER'\n")


def test_a_warning_about_a_default_names_the_default_once():
    (warning,) = Stack(spec(1, 1, machineDefaults={"kubelet": {"cgroupDriver": "cgroupfs"}})).plan().warnings
    assert warning.startswith("machineDefaults.kubelet.cgroupDriver")


def test_a_name_that_the_api_loses_is_announced_unless_it_is_kept():
    stack = Stack(spec(api={"dns": {"name": "old.example.com"}}))
    renamed = said(stack.plan({"api": {"dns": {"name": "new.example.com"}}}))
    assert "that use old.example.com stop working" in renamed["API"][-1]
    assert "stop working" not in str(said(stack.plan({"api": {"extraNames": ["old.example.com"]}})))

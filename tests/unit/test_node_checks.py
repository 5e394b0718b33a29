"""Flags, files, labels and taints: what cannot work is refused, what is doubtful warns, and the rest is silent."""

from pathlib import Path

import pytest

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec
from clusterwright_cli.validate import as_existing
from tests.support.account import A
from tests.support.boot import BOOT, ROLES, cloud_config, powervs_user_data
from tests.support.payloads import files_of
from tests.support.planned import said
from tests.support.specs import merged, metal_spec, powervs_spec, spec

REFUSED, WARNS, SILENT = "refused", "warns", "silent"
FLANNEL = {"cni": "flannel"}


def verdict(document, field):
    """Also checks that there is just one message, which names the field and gives a remedy."""
    try:
        kind, messages = WARNS, make_plan(parse_spec(document), Path()).warnings
    except SpecError as error:
        kind, messages = REFUSED, [str(problem) for problem in error.problems]
    if not messages:
        return SILENT
    assert [(message.startswith(field), "; " in message) for message in messages] == [(True, True)], messages
    return kind


def in_pool(**settings):
    return {"pools": {"general": settings}}


def files_at(*paths):
    return [{"path": path, "content": "text"} for path in paths]


FLAGS = {
    "apiServerArgs": {
        REFUSED: """
            anonymous-auth=false anonymous-auth=False anonymous-auth=0 anonymous_auth=f secure-port=443
            bind-address=127.0.0.1 service-cluster-ip-range=10.97.0.0/16 allow-privileged=false cloud-provider=external
            authorization-mode=RBAC authorization-mode=Node disable-admission-plugins=Priority,ServiceAccount
            enable-admission-plugins=AlwaysDeny audit-log-path=/etc/kubernetes/pki/audit.log
        """,
        WARNS: """
            advertise-address=10.0.0.9 bind-address=10.0.0.9 authorization-mode=AlwaysAllow authorization-mode=Webhook
            enable-admission-plugins=AlwaysPullImages disable-admission-plugins=PodSecurity
            service-cluster-ip-range=10.96.0.0/16 etcd-servers=https://etcd:2379 runtime-config=api/all=false
            kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt kubelet-preferred-address-types=Hostname
            endpoint-reconciler-type=none requestheader-allowed-names=other client-ca-file=/etc/ssl/certs/a
        """,
        SILENT: """
            anonymous-auth=true secure-port=6443 bind-address=0.0.0.0 authorization-mode=Node,RBAC,Webhook
            enable-admission-plugins=NodeRestriction,AlwaysPullImages service-cluster-ip-range=10.96.0.0/12
            client-ca-file=/etc/kubernetes/pki/ca.crt runtime-config=api/alpha=false oidc-client-id=a v=2
            service-account-issuer=https://example.com enable-bootstrap-token-auth=false
            runtime-config=/v1=true token-auth-file=/dev/null
        """,
    },
    "controllerManagerArgs": {
        REFUSED: """
            secure-port=0 cloud-provider=aws node-cidr-mask-size=8 node-cidr-mask-size=31 node-cidr-mask-size-ipv4=x
        """,
        WARNS: """
            cluster-cidr=10.244.0.0/16 cluster-cidr=192.168.0.0/17 allocate-node-cidrs=false leader-elect=false
            service-cluster-ip-range=10.97.0.0/16 controllers=*,-csrapproving controllers=*,-daemonset-controller
            controllers=bootstrapsigner use-service-account-credentials=false cluster-signing-key-file= cloud-provider=
            bind-address=10.0.0.9 authorization-always-allow-paths=/metrics
        """,
        SILENT: """
            cloud-provider=external bind-address=0.0.0.0 node-cidr-mask-size=25 controllers=*,-cronjob
            cluster-cidr=192.168.0.0/16 authorization-always-allow-paths=/healthz,/livez,/readyz,/metrics
        """,
    },
    "schedulerArgs": {REFUSED: "secure-port=1", WARNS: "leader-elect=false kubeconfig=", SILENT: "secure-port=10259"},
    "kubeletArgs": {
        REFUSED: "register-node=false healthz-port=0 healthz-bind-address=10.0.0.9 max-pods=1 max-pods=0 max-pods=-5",
        WARNS: """
            max-pods=500 enable-server=false port=10251 address=127.0.0.1 anonymous-auth=true cgroup-driver=cgroupfs
            authorization-mode=AlwaysAllow rotate-certificates=false rotate-server-certificates=true config=/own.yaml
            cluster-dns=10.96.0.53 cluster-domain=example.com container-runtime-endpoint=unix:///run/crio.sock
            node_ip=::
        """,
        SILENT: """
            max-pods=2 max-pods=256 anonymous-auth=false cgroup-driver=systemd cluster-dns=10.96.0.10 address=0.0.0.0
            cluster-dns=169.254.20.10 container-runtime-endpoint=unix:///var/run/containerd/containerd.sock
            pod-manifest-path=/own read-only-port=0
        """,
    },
}


@pytest.mark.parametrize(
    ("key", "flag", "expected"),
    [(key, flag, kind) for key, kinds in FLAGS.items() for kind, flags in kinds.items() for flag in flags.split()],
)
def test_a_flag_that_undoes_what_the_cluster_relies_on_is_named(key, flag, expected):
    name, _, value = flag.partition("=")
    block = {key: {name: value}}
    edit, field = (in_pool(**block), "pools.general") if key == "kubeletArgs" else ({"kubernetes": block}, "kubernetes")
    assert verdict(spec(1, 0 if "mask" in name else 1, **edit), f"{field}.{key}.{name}") == expected


@pytest.mark.parametrize("flags", [{"allocate-node-cidrs": False}, {"cluster-cidr": "10.244.0.0/16"}])
def test_flannel_cannot_do_without_a_part_of_the_pod_range(flags):
    assert verdict(spec(kubernetes=FLANNEL | {"controllerManagerArgs": flags}), "kubernetes.") == REFUSED


@pytest.mark.parametrize(("port", "expected"), [(443, SILENT), (6443, REFUSED)])
def test_behind_a_virtual_ip_the_api_server_listens_on_the_apis_port(port, expected):
    document = metal_spec(api={"port": 443}, kubernetes={"apiServerArgs": {"secure-port": port}})
    assert verdict(document, "kubernetes.apiServerArgs.secure-port") == expected


def test_a_flag_is_accepted_by_the_versions_that_know_it():
    assert (
        verdict(spec(kubernetes={"version": "1.32.5", "apiServerArgs": {"cloud-provider": "external"}}), "") == SILENT
    )


def test_commands_that_edit_the_static_pods_turn_a_refusal_into_a_warning():
    commands = {"postKubeadm": ["use-tcp-probes /etc/kubernetes/manifests/kube-apiserver.yaml"]}
    document = spec(kubernetes={"apiServerArgs": {"anonymous-auth": False}}, controlPlane=commands)
    assert verdict(document, "kubernetes.apiServerArgs.anonymous-auth") == WARNS


@pytest.mark.parametrize(
    ("key", "flag", "content", "expected"),
    [
        ("apiServerArgs", "authentication-config", "anonymous: {enabled: false}", REFUSED),
        ("apiServerArgs", "authentication-config", "anonymous: {enabled: true, conditions: [{path: /livez}]}", REFUSED),
        (
            "apiServerArgs",
            "authentication-config",
            "anonymous: {enabled: true, conditions: [{path: /livez}, {path: /readyz}]}",
            SILENT,
        ),
        ("apiServerArgs", "authentication-config", "jwt: []", SILENT),
        ("apiServerArgs", "authentication-config", "{", SILENT),
        ("schedulerArgs", "config", "profiles: []", WARNS),
        ("schedulerArgs", "config", "clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}", SILENT),
    ],
)
def test_a_file_that_does_the_same_as_such_a_flag_is_named_too(key, flag, content, expected):
    path = "/etc/kubernetes/pki/own.yaml"
    document = spec(kubernetes={key: {flag: path}}, controlPlane={"files": [{"path": path, "content": content}]})
    assert verdict(document, f"kubernetes.{key}.{flag}") == expected


@pytest.mark.parametrize(
    ("flags", "max_pods", "expected"),
    [
        ({"node-cidr-mask-size": 23}, 500, SILENT),
        ({"node-cidr-mask-size-ipv4": 23}, 500, SILENT),
        ({"node-cidr-mask-size": 25}, 200, WARNS),
        ({"node-cidr-mask-size": 26}, None, WARNS),
        ({"node-cidr-mask-size": 26}, 60, SILENT),
    ],
)
def test_max_pods_is_compared_with_each_nodes_range(flags, max_pods, expected):
    pool = in_pool(kubeletArgs={"max-pods": max_pods} if max_pods else {})
    document = spec(1, 1, kubernetes={"controllerManagerArgs": flags}, **pool)
    assert verdict(document, "pools.general.kubeletArgs.max-pods") == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [({"max-pods": 6}, REFUSED), ({"max-pods": 7}, SILENT), ({"pod-manifest-path": "/a"}, REFUSED)],
)
def test_a_control_planes_kubelet_must_run_the_control_plane(flags, expected):
    assert verdict(spec(controlPlane={"kubeletArgs": flags}), "controlPlane.kubeletArgs.") == expected


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/etc/site", "/etc/site/a"], REFUSED),
        (["/etc/site/a/b", "/etc/site"], REFUSED),
        (["/" + "a" * 256], REFUSED),
        (["/etc/site", "/etc/site.d/a", "/etc/sites/a"], SILENT),
    ],
)
def test_every_file_can_be_written_beside_the_others(paths, expected):
    assert verdict(spec(1, 1, **in_pool(files=files_at(*paths))), "pools.general.files[") == expected


@pytest.mark.parametrize(
    ("path", "on_control_plane", "on_worker"),
    [
        *((path, REFUSED, REFUSED) for path in ("/etc", "/etc/clusterwright", "/etc/kubernetes", "/var/lib/kubelet")),
        *((path, REFUSED, REFUSED) for path in ("/etc/kubernetes/manifests", "/etc/sysctl.d", "/opt/cni", "/opt")),
        ("/etc/kubernetes/kubelet.conf", REFUSED, REFUSED),
        ("/etc/containerd/config.toml/a", REFUSED, REFUSED),
        ("/etc/kubernetes/manifests/etcd.yaml", REFUSED, SILENT),
        ("/etc/kubernetes/pki/etcd", REFUSED, SILENT),
        ("/etc/kubernetes/clusterwright", REFUSED, SILENT),
        ("/etc/kubernetes/clusterwright/encryption.yaml", REFUSED, SILENT),
        ("/etc/kubernetes/clusterwright/a", SILENT, SILENT),
        ("/var/log/kubernetes", REFUSED, SILENT),
        ("/var/lib/etcd/a", REFUSED, SILENT),
        ("/etc/kubernetes/pki/ca.crt", WARNS, REFUSED),
        ("/etc/kubernetes/pki/apiserver.crt", WARNS, SILENT),
        ("/etc/modules-load.d/kubernetes.conf", WARNS, WARNS),
        ("/var/lib/kubelet/config.yaml", WARNS, WARNS),
        ("/etc/apt/sources.list.d/kubernetes.list", WARNS, WARNS),
        *((path, SILENT, SILENT) for path in ("/etc/containerd/config.toml", "/var/lib/kubelet/config.json")),
        *(
            (path, SILENT, SILENT)
            for path in ("/etc/kubernetes/pki/oidc.pem", "/etc/kubernetes/manifests/kube-vip.yaml")
        ),
    ],
)
def test_a_file_does_not_take_the_place_of_one_of_ours(path, on_control_plane, on_worker):
    assert verdict(spec(controlPlane={"files": files_at(path)}), "controlPlane.files[0].path") == on_control_plane
    assert verdict(spec(1, 1, **in_pool(files=files_at(path))), "pools.general.files[0].path") == on_worker


@pytest.mark.parametrize("role", ROLES)
def test_every_folder_that_a_payload_writes_to_is_known(role):
    mirrors = {"mirrors": {"images": {"*": "https://cache.example.com"}}}
    written = {*files_of(cloud_config(role, **mirrors)), *files_of(powervs_user_data(role))}
    folders = {str(folder) for path in written for folder in Path(path).parents} - {"/"}
    assert BOOT in folders
    for folder in folders:
        document = spec(kubernetes=mirrors, controlPlane={"files": files_at(folder)})
        assert verdict(document, "controlPlane.files[0].path") == REFUSED, folder


def test_a_file_for_kube_vip_is_overwritten_only_beside_a_virtual_ip():
    files = files_at("/etc/kubernetes/manifests/kube-vip.yaml")
    assert verdict(metal_spec(controlPlane={"files": files}), "controlPlane.files[0].path") == WARNS


@pytest.mark.parametrize(("content", "expected"), [('[host."https://cache.example.com"]', SILENT), ("other", WARNS)])
def test_a_file_may_give_a_mirror_its_login_but_not_drop_it(content, expected):
    files = [{"path": "/etc/containerd/certs.d/quay.io/hosts.toml", "content": content}]
    mirrors = {"mirrors": {"images": {"quay.io": "https://cache.example.com"}}}
    assert verdict(spec(kubernetes=mirrors, controlPlane={"files": files}), "controlPlane.files[0].path") == expected


@pytest.mark.parametrize(
    ("taints", "expected"),
    [
        (["a=1:NoSchedule", "a=2:NoSchedule"], REFUSED),
        (["a:NoExecute", "b:NoExecute", "a=:NoExecute"], REFUSED),
        (["node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule"], REFUSED),
        (["a=1:NoSchedule", "a=1:NoExecute", "example.com/a=1:NoSchedule"], SILENT),
    ],
)
def test_a_node_has_one_taint_for_each_key_and_effect(taints, expected):
    assert verdict(spec(1, 1, **in_pool(taints=taints)), "pools.general.taints[") == expected


KUBELET_MAY_SET = """
    kubernetes.io/hostname kubernetes.io/os kubernetes.io/arch beta.kubernetes.io/os beta.kubernetes.io/arch
    beta.kubernetes.io/instance-type node.kubernetes.io/instance-type topology.kubernetes.io/zone
    topology.kubernetes.io/region failure-domain.beta.kubernetes.io/zone failure-domain.beta.kubernetes.io/region
    node.kubernetes.io/a a.node.kubernetes.io/a kubelet.kubernetes.io/a notkubernetes.io/a kubernetes.io
"""
KUBELET_MAY_NOT_SET = """
    topology.kubernetes.io/rack a.topology.kubernetes.io/zone kubernetes.io/role k8s.io/a topology.k8s.io/zone
    node-role.kubernetes.io/a node-restriction.kubernetes.io/a anode.kubernetes.io/a
"""


@pytest.mark.parametrize("key", [*KUBELET_MAY_SET.split(), *KUBELET_MAY_NOT_SET.split()])
def test_a_pool_may_have_exactly_the_labels_that_a_kubelet_may_set(key):
    expected = SILENT if key in KUBELET_MAY_SET.split() else REFUSED
    assert verdict(metal_spec([1], [2], **in_pool(labels={key: "linux"})), "pools.general.labels") == expected


@pytest.mark.parametrize(
    ("document", "label", "value", "expected"),
    [
        (spec(1, 1), "kubernetes.io/os", "ubuntu", REFUSED),
        (spec(1, 2), "kubernetes.io/hostname", "a", WARNS),
        (spec(1, 1), "topology.kubernetes.io/zone", "rack-1", WARNS),
        (spec(1, 1), "topology.kubernetes.io/zone", A, SILENT),
        (spec(1, 1), "node.kubernetes.io/instance-type", "big", WARNS),
        (powervs_spec(1, 1), "topology.kubernetes.io/zone", "rack-1", SILENT),
    ],
)
def test_a_label_that_the_cluster_relies_on_or_overwrites_is_named(document, label, value, expected):
    assert verdict(merged(document, in_pool(labels={label: value})), f"pools.general.labels.{label}") == expected


@pytest.mark.parametrize("prefix", ["a..b", "a.-b", "a" * 254])
def test_the_prefix_of_a_key_is_a_dns_name(prefix):
    with pytest.raises(SpecError, match="2 problems"):
        parse_spec(spec(1, 1, **in_pool(labels={f"{prefix}/c": "d"}, taints=[f"{prefix}/c:NoSchedule"])))


def test_only_the_first_such_taint_on_a_running_flannel_is_warned_of():
    def plan(document, before=None):
        return make_plan(parse_spec(document), Path(), before and as_existing(plan(before)))

    plain = spec(1, 1, kubernetes=FLANNEL | {"waitForReady": True})
    tainted = merged(plain, in_pool(taints=["a:NoExecute"]))
    (eviction,), (warning,) = said(plan(tainted, plain))["DESTRUCTIVE"], plan(tainted, plain).warnings
    assert "whatever its disruption budget says" in eviction
    assert "kubectl -n kube-flannel patch" in warning
    assert plan(tainted).warnings == plan(merged(tainted, in_pool(count=2)), tainted).warnings == []


def test_these_mistakes_are_listed_with_the_others_and_the_edit_that_fixes_them_can_be_reviewed():
    document = spec(1, 1, kubernetes={"apiServerArgs": {"anonymous-auth": False}})
    assert parse_spec(document, is_older=True).name == "dev"
    with pytest.raises(SpecError) as raised:
        parse_spec(merged(document, in_pool(labels=3, files=[{"path": "a"}], taints=["a=1:NoExecute", "a:NoExecute"])))
    fields = {problem.field for problem in raised.value.problems}
    assert {"kubernetes.apiServerArgs.anonymous-auth", "pools.general.labels", "pools.general.taints[1]"} <= fields

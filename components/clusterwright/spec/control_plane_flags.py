"""The flags of the control plane's programs that undo what a spec key, kubeadm or the API's balancer relies on."""

from functools import partial
from ipaddress import IPv4Network
from typing import Any

from clusterwright.spec.findings import AnySpec, Findings, has_cloud_controller, has_vip
from clusterwright.spec.flag_rules import (
    ANY_ADDRESS,
    LOOPBACK,
    Rule,
    always,
    broken_rules,
    cipher_names,
    is_false,
    kubeadms_own,
    lacks,
    lists,
    one_of,
    other_than,
)
from clusterwright.spec.flags import Flags
from clusterwright.spec.problems import SpecError
from clusterwright.spec.reserved_paths import PKI, STATIC_PODS
from clusterwright.spec.yaml_text import load_yaml

_API_SERVER_PORT, _MANAGER_PORT, _SCHEDULER_PORT = 6443, 10257, 10259
_LAST_MINOR_WITH_CLOUD_FLAGS = 32  # in kube-apiserver
_FAILS_CHECKS = "fails kubeadm's probes and a balancer's health check, which send no credentials"
_ONE_ADDRESS = "gives every control plane the same address, although each has its own"
_SHARED = "which the cluster's other programs expect"

_API_SERVER_FILES = {
    "client-ca-file": "ca.crt",
    "tls-cert-file": "apiserver.crt",
    "tls-private-key-file": "apiserver.key",
    "kubelet-client-certificate": "apiserver-kubelet-client.crt",
    "kubelet-client-key": "apiserver-kubelet-client.key",
    "etcd-cafile": "etcd/ca.crt",
    "etcd-certfile": "apiserver-etcd-client.crt",
    "etcd-keyfile": "apiserver-etcd-client.key",
    "requestheader-client-ca-file": "front-proxy-ca.crt",
    "proxy-client-cert-file": "front-proxy-client.crt",
    "proxy-client-key-file": "front-proxy-client.key",
    "service-account-signing-key-file": "sa.key",
}
_MANAGER_FILES = {
    "client-ca-file": "ca.crt",
    "root-ca-file": "ca.crt",
    "cluster-signing-cert-file": "ca.crt",
    "cluster-signing-key-file": "ca.key",
    "requestheader-client-ca-file": "front-proxy-ca.crt",
    "service-account-private-key-file": "sa.key",
}
# A node cannot join, or get its network, without these. Each has an older and a newer name.
_NEEDED_CONTROLLERS = {
    "csrapproving": "certificatesigningrequest-approving-controller",
    "csrsigning": "certificatesigningrequest-signing-controller",
    "root-ca-cert-publisher": "root-ca-certificate-publisher-controller",
    "nodeipam": "node-ipam-controller",
    "nodelifecycle": "node-lifecycle-controller",
    **{name: f"{name}-controller" for name in ("daemonset", "deployment", "replicaset", "serviceaccount")},
    **{name: f"{name}-controller" for name in ("disruption", "endpointslice")},
}
_NEEDED_APIS = (
    *("api/all", "api/ga", "v1", "api/v1", "apps/v1", "policy/v1"),
    *(f"{group}.k8s.io/v1" for group in ("apiextensions", "certificates", "coordination", "rbac.authorization")),
)


def api_server_flags(spec: AnySpec) -> Findings:
    if not spec.kubernetes.api_server_args:
        return
    port = spec.api.port if has_vip(spec) else _API_SERVER_PORT
    rules = [
        *_access_rules(spec),
        cipher_names("tls-cipher-suites"),
        Rule(
            "secure-port",
            other_than(port),
            f"leaves port {port}, where the probes and the API's clients go",
            "remove this flag, and set api.port",
            is_fatal=True,
        ),
        Rule("bind-address", one_of(*LOOPBACK), "hides the API from every other machine", is_fatal=True),
        Rule("bind-address", other_than(*ANY_ADDRESS), _ONE_ADDRESS),
        Rule("advertise-address", other_than(*ANY_ADDRESS), _ONE_ADDRESS),
        Rule(
            "service-cluster-ip-range",
            lambda value: value.partition("/")[0] != str(spec.kubernetes.service_cidr.network_address),
            "leaves out the addresses that kubeadm gives to DNS and to the API's certificate",
            "set kubernetes.serviceCidr instead",
            is_fatal=True,
        ),
        _service_range_rule(spec),
        Rule("allow-privileged", is_false, "keeps kube-proxy and the CNI from running", is_fatal=True),
        Rule("endpoint-reconciler-type", one_of("none"), "leaves pods with no address for the API"),
        Rule(
            "runtime-config",
            lists(*(f"{api}=false" for api in _NEEDED_APIS)),
            "turns off APIs that kubeadm, the CNI or a drain need",
            "turn off only the APIs that you name, and leave those on",
        ),
        Rule(
            "kubelet-certificate-authority",
            other_than(""),
            "rejects kubelets' self-signed certificates, so logs, exec and a roll's calls to etcd fail",
            "remove this flag, unless every kubelet has a signed certificate",
        ),
        Rule(
            "kubelet-preferred-address-types",
            lambda value: not value.startswith("InternalIP"),
            "may leave the API server unable to reach kubelets, which logs, exec and a roll need",
            "put InternalIP first",
        ),
        Rule(
            "requestheader-allowed-names",
            lambda value: bool(value) and lacks("front-proxy-client")(value),
            "shuts the API server out of aggregated APIs, such as metrics",
            "add front-proxy-client",
        ),
        Rule(
            "service-account-key-file",
            lacks(f"{PKI}/sa.pub"),
            f"replaces kubeadm's {PKI}/sa.pub, by which pods' tokens are checked",
            "list that file too",
        ),
        *kubeadms_own({"etcd-servers": "https://127.0.0.1:2379"}, "the etcd that a roll looks after"),
        *kubeadms_own({flag: f"{PKI}/{name}" for flag, name in _API_SERVER_FILES.items()}, _SHARED),
    ]
    if spec.kubernetes.version.minor > _LAST_MINOR_WITH_CLOUD_FLAGS:
        gone = "is unknown to kube-apiserver from 1.33 on, so it would not start"
        rules += [Rule(flag, always, gone, is_fatal=True) for flag in ("cloud-provider", "cloud-config")]
    yield from _check(spec, "apiServerArgs", spec.kubernetes.api_server_args, rules)


def controller_manager_flags(spec: AnySpec) -> Findings:
    kubernetes = spec.kubernetes
    if not kubernetes.controller_manager_args:
        return
    is_flannel, instead = kubernetes.cni_name == "flannel", "set kubernetes.podCidr instead"
    rules = [
        *_common_rules("controller-manager", _MANAGER_PORT),
        Rule(
            "cluster-cidr",
            lambda value: not _begins_within(value, kubernetes.pod_cidr),
            f"gives nodes ranges outside kubernetes.podCidr ({kubernetes.pod_cidr}), which the CNI and kube-proxy use",
            instead,
            is_fatal=is_flannel,
        ),
        Rule("cluster-cidr", other_than(kubernetes.pod_cidr), "overrides kubernetes.podCidr in one program", instead),
        Rule(
            "allocate-node-cidrs",
            is_false,
            "gives nodes no part of kubernetes.podCidr, which flannel and many other CNIs need",
            is_fatal=is_flannel,
        ),
        _service_range_rule(spec),
        Rule(
            "cloud-provider",
            other_than("external", ""),
            "names a provider that Kubernetes has removed, so the controller manager would not start",
            is_fatal=True,
        ),
        Rule(
            "cloud-provider",
            lambda value: not value and has_cloud_controller(spec),
            "undoes the value `external`, which goes with the cloud controller",
        ),
        Rule(
            "controllers",
            _leaves_out_a_controller,
            "turns off a controller that joins, drains or the cluster's own pods need",
            "begin the list with `*`, and leave those on",
        ),
        Rule("use-service-account-credentials", is_false, "leaves the controllers without the rights that they need"),
        *kubeadms_own({flag: f"{PKI}/{name}" for flag, name in _MANAGER_FILES.items()}, _SHARED),
    ]
    yield from _check(spec, "controllerManagerArgs", kubernetes.controller_manager_args, rules)


def scheduler_flags(spec: AnySpec) -> Findings:
    own_file = Rule(
        "config",
        partial(_names_no_kubeconfig, spec),
        "makes the scheduler ignore kubeadm's kubeconfig, and this file names none",
        "set clientConnection.kubeconfig in it to /etc/kubernetes/scheduler.conf",
    )
    rules = [*_common_rules("scheduler", _SCHEDULER_PORT), own_file]
    yield from _check(spec, "schedulerArgs", spec.kubernetes.scheduler_args, rules)


def _check(spec: AnySpec, key: str, flags: Flags, rules: list[Rule]) -> Findings:
    # Commands that edit kubeadm's static pods can make up for a flag, for example by changing the probes.
    commands = (*spec.control_plane.pre_kubeadm, *spec.control_plane.post_kubeadm) if spec.control_plane else ()
    edits_pods = any(f"{STATIC_PODS}/kube-" in command for command in commands)
    return broken_rules(f"kubernetes.{key}", flags, rules, may_be_repaired=edits_pods)


def _access_rules(spec: AnySpec) -> list[Rule]:
    """Returns the rules for the API server's authentication, authorisation and admission."""
    modes = "begin the list with Node,RBAC"

    def lacks_a_mode(value: str) -> bool:
        return lacks("Node")(value) or lacks("RBAC")(value)

    return [
        Rule(
            "anonymous-auth",
            is_false,
            _FAILS_CHECKS,
            "remove this flag, or use authentication-config to limit anonymous requests to /livez and /readyz",
            is_fatal=True,
        ),
        Rule(
            "authentication-config",
            partial(_shuts_out_probes, spec),
            f"names a file that {_FAILS_CHECKS}",
            "let anonymous requests reach /livez and /readyz",
            is_fatal=True,
        ),
        Rule("authorization-mode", lists("AlwaysAllow"), "lets anyone who reaches the API do anything"),
        Rule(
            "authorization-mode",
            lambda value: bool(value) and lacks_a_mode(value) and lacks("Webhook", "ABAC")(value),
            "leaves kubelets or the cluster's admin without rights",
            modes,
            is_fatal=True,
        ),
        Rule("authorization-mode", lacks_a_mode, "replaces kubeadm's Node,RBAC, which nodes and the admin need", modes),
        Rule("enable-admission-plugins", lists("AlwaysDeny"), "refuses every write", "leave it out", is_fatal=True),
        Rule(
            "enable-admission-plugins",
            lacks("NodeRestriction"),
            "replaces kubeadm's NodeRestriction, so one kubelet could change every node and pod",
            "add NodeRestriction to the list",
        ),
        Rule(
            "disable-admission-plugins",
            lists("ServiceAccount"),
            "leaves kube-proxy and the CNI with no token for the API",
            "take ServiceAccount off the list",
            is_fatal=True,
        ),
        Rule(
            "disable-admission-plugins",
            lists("NodeRestriction"),
            "stops the API server while kubeadm enables the same plugin, and otherwise lets a kubelet change any node",
            "take NodeRestriction off the list",
        ),
        Rule(
            "disable-admission-plugins",
            lists("PodSecurity"),
            "lets any pod mount the host's files, whatever its namespace's level is",
            "take PodSecurity off the list",
        ),
    ]


def _common_rules(program: str, port: int) -> list[Rule]:
    """Returns the rules that the controller manager and the scheduler share."""
    kubeconfigs = ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig")
    return [
        Rule("secure-port", other_than(port), f"fails kubeadm's probes, which stay on port {port}", is_fatal=True),
        Rule("bind-address", other_than(*ANY_ADDRESS, *LOOPBACK), _ONE_ADDRESS, "use 0.0.0.0"),
        cipher_names("tls-cipher-suites"),
        Rule("leader-elect", is_false, "lets several copies act at once, as they would in any roll"),
        Rule(
            "authorization-always-allow-paths",
            lambda value: "*" not in value and any(lacks(path)(value) for path in ("/healthz", "/livez", "/readyz")),
            "can fail kubeadm's probes, which send no credentials",
            "add /healthz, /livez and /readyz",
        ),
        *kubeadms_own(dict.fromkeys(kubeconfigs, f"/etc/kubernetes/{program}.conf"), "which holds its credentials"),
    ]


def _service_range_rule(spec: AnySpec) -> Rule:
    return Rule(
        "service-cluster-ip-range",
        other_than(spec.kubernetes.service_cidr),
        "overrides kubernetes.serviceCidr in one program",
        "set that key instead",
    )


def _begins_within(ranges: str, outer: IPv4Network) -> bool:
    try:
        return IPv4Network(ranges.partition(",")[0], strict=False).subnet_of(outer)
    except ValueError:
        return False


def _leaves_out_a_controller(value: str) -> bool:
    return any(
        lists(f"-{old}", f"-{new}")(value) or lacks("*", old, new)(value) for old, new in _NEEDED_CONTROLLERS.items()
    )


def _names_no_kubeconfig(spec: AnySpec, path: str) -> bool:
    document = _document_at(spec, path)
    return bool(document) and "kubeconfig" not in str(document.get("clientConnection"))


def _shuts_out_probes(spec: AnySpec, path: str) -> bool:
    anonymous = _document_at(spec, path).get("anonymous")
    if not isinstance(anonymous, dict):
        return False
    conditions = anonymous.get("conditions")
    if not conditions or not isinstance(conditions, list):
        return not anonymous.get("enabled")
    paths = [condition.get("path") for condition in conditions if isinstance(condition, dict)]
    return "/livez" not in paths or "/readyz" not in paths


def _document_at(spec: AnySpec, path: str) -> dict[str, Any]:
    """Returns the YAML map in one of the control plane's `files`, or nothing if the spec does not show one there."""
    files = spec.control_plane.files if spec.control_plane else ()
    content = next((file.content for file in files if file.path == path), None)
    try:
        document = load_yaml(content.encode(), path) if isinstance(content, str) else None
    except SpecError:
        return {}
    return document if isinstance(document, dict) else {}

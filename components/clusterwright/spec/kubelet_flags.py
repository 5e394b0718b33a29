"""The kubelet's flags that undo what a spec key, kubeadm or a roll relies on."""

from clusterwright.spec.findings import AnyGroup, AnySpec, Findings
from clusterwright.spec.flag_rules import (
    ANY_ADDRESS,
    Rule,
    always,
    broken_rules,
    is_false,
    is_true,
    kubeadms_own,
    one_of,
    other_than,
)
from clusterwright.spec.groups import ControlPlane
from clusterwright.spec.node import RESERVED_KUBELET_FLAGS
from clusterwright.spec.reserved_paths import PKI, STATIC_PODS

_DNS_OFFSET = 10  # kubeadm gives CoreDNS this address of the Service range.
_OUT_OF_REACH = "breaks logs and exec, and on a control plane a roll's calls to etcd"
_FAILS_CHECK = "fails kubeadm's check of the kubelet, which goes to 127.0.0.1:10248"
_CONTAINERD = [
    f"{scheme}{folder}/containerd/containerd.sock" for scheme in ("unix://", "") for folder in ("/run", "/var/run")
]
_FILES = {
    "config": "/var/lib/kubelet/config.yaml",
    "bootstrap-kubeconfig": "/etc/kubernetes/bootstrap-kubelet.conf",
    "kubeconfig": "/etc/kubernetes/kubelet.conf",
    "client-ca-file": f"{PKI}/ca.crt",
}
_RULES = (
    Rule("register-node", is_false, "keeps the machine from becoming a node", is_fatal=True),
    Rule("healthz-port", other_than(10248), _FAILS_CHECK, is_fatal=True),
    Rule("healthz-bind-address", other_than(*ANY_ADDRESS, "127.0.0.1"), _FAILS_CHECK, is_fatal=True),
    Rule("enable-server", is_false, _OUT_OF_REACH),
    Rule("enable-debugging-handlers", is_false, _OUT_OF_REACH),
    Rule("address", other_than(*ANY_ADDRESS), _OUT_OF_REACH),
    Rule("port", other_than(10250), f"leaves port 10250, which firewalls open; behind one, that {_OUT_OF_REACH}"),
    Rule(
        "rotate-server-certificates",
        is_true,
        f"asks for certificates that nothing approves by default, which {_OUT_OF_REACH}",
        "remove this flag, unless you run an approver",
    ),
    Rule("rotate-certificates", is_false, "lets the node's certificate expire after a year"),
    Rule("anonymous-auth", is_true, "lets requests with no credentials through to the kubelet, which kubeadm forbids"),
    Rule("authorization-mode", one_of("AlwaysAllow"), "lets any pod's token run commands in every pod of the node"),
    Rule("cgroup-driver", other_than("systemd"), "differs from the driver that containerd is given, which is systemd"),
    Rule("container-runtime-endpoint", other_than(*_CONTAINERD), "differs from containerd's, which kubeadm uses"),
    Rule("cluster-domain", other_than("cluster.local", "cluster.local."), "differs from CoreDNS's cluster.local"),
    *kubeadms_own(_FILES, "by which the node joins and is set up"),
    # The model refuses these names, but not their spellings with '_', which a kubelet also reads.
    *(
        Rule(flag, always, "overrides a flag that Clusterwright sets", remedy)
        for flag, remedy in RESERVED_KUBELET_FLAGS.items()
    ),
)


def kubelet_flags(spec: AnySpec, field: str, group: AnyGroup) -> Findings:
    rules = [
        *_RULES,
        Rule(
            "cluster-dns",
            lambda value: _misses_dns(spec, value),
            "is not CoreDNS's address in kubernetes.serviceCidr",
            "remove this flag, unless you run DNS there",
        ),
    ]
    if isinstance(group, ControlPlane):
        is_elsewhere = other_than(STATIC_PODS, f"{STATIC_PODS}/")
        rules.append(Rule("pod-manifest-path", is_elsewhere, "hides the control plane's own pods", is_fatal=True))
    yield from broken_rules(f"{field}.kubeletArgs", group.kubelet_args, rules)


def _misses_dns(spec: AnySpec, addresses: str) -> bool:
    """A link-local address is that of a DNS cache on the node, which is a usual set-up."""
    own = str(spec.kubernetes.service_cidr.network_address + _DNS_OFFSET)
    return not any(address == own or address.startswith("169.254.") for address in addresses.split(","))

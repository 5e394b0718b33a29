"""The kubelet's flags and settings that undo what a spec key, kubeadm or a roll relies on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from pydantic.alias_generators import to_snake

from clusterwright.spec.findings import AnyGroup, AnySpec, Doubt, Findings
from clusterwright.spec.flag_rules import (
    ANY_ADDRESS,
    Rule,
    always,
    broken_rules,
    cipher_names,
    is_false,
    is_true,
    kubeadms_own,
    one_of,
    other_than,
)
from clusterwright.spec.flags import as_read
from clusterwright.spec.groups import ControlPlane
from clusterwright.spec.kubelet import FIELDS, as_flag_value, seconds_in
from clusterwright.spec.node import RESERVED_KUBELET_FLAGS
from clusterwright.spec.problems import Problem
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
# The fields whose flag has a name of its own, with the keys that lead to the flag's value.
_FLAGS_OF_FIELDS = {
    "serverTLSBootstrap": ("rotate-server-certificates",),
    "staticPodPath": ("pod-manifest-path",),
    "reservedSystemCPUs": ("reserved-cpus",),
    "podPidsLimit": ("pod-max-pids",),
    "authentication": ("anonymous-auth", "anonymous", "enabled"),
    "authorization": ("authorization-mode", "mode"),
}
_RULES = (
    Rule("register-node", is_false, "keeps the machine from becoming a node", is_fatal=True),
    Rule("healthz-port", other_than(10248), _FAILS_CHECK, is_fatal=True),
    Rule("healthz-bind-address", other_than(*ANY_ADDRESS, "127.0.0.1"), _FAILS_CHECK, is_fatal=True),
    cipher_names("tls-cipher-suites"),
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
    yield from broken_rules(f"{field}.kubeletArgs", group.kubelet_args, _rules(spec, group))


def kubelet_settings(spec: AnySpec, field: str, group: AnyGroup) -> Findings:
    """Most fields have a flag that does the same, and are held to that flag's rules."""
    flags, rules = as_read(group.kubelet_args), _rules(spec, group)
    for name, flag, value in _as_flags(group.kubelet):
        at = f"{field}.kubelet.{name}"
        if name not in FIELDS:
            yield Doubt(at, "is not a field of KubeletConfiguration up to 1.37, so a kubelet may ignore it; check it")
        elif flag in flags:
            yield Problem(at, f"is also set by the flag {flag} in kubeletArgs, which would win; keep one of the two")
        for finding in broken_rules("", {flag: as_flag_value(value)}, rules):
            yield replace(finding, field=at, message=finding.message.replace("this flag", "this field"), value=value)
    yield from _fatal_pairs(f"{field}.kubelet", group.kubelet, flags)


def _as_flags(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    """Yields each field with the name and the value of its flag."""
    for name, value in settings.items():
        flag, *path = _FLAGS_OF_FIELDS.get(name, (to_snake(name).replace("_", "-"),))
        inner = value
        for key in path:
            inner = inner.get(key) if isinstance(inner, dict) else None
        if inner is not None:
            yield name, flag, inner


def _fatal_pairs(field: str, settings: Mapping[str, Any], flags: Mapping[str, str]) -> Findings:
    """A kubelet exits at start with any of these."""
    if "eviction-soft-grace-period" not in flags:
        for signal in sorted(settings.get("evictionSoft", {}).keys() - settings.get("evictionSoftGracePeriod", {})):
            yield Problem(
                f"{field}.evictionSoft", f"has no grace period for {signal}; add it to evictionSoftGracePeriod"
            )
    low, high = settings.get("imageGCLowThresholdPercent", 80), settings.get("imageGCHighThresholdPercent", 85)
    if not (0 <= low < high <= 100 or any(flag.startswith("image-gc-") for flag in flags)):
        message = f"must be above imageGCLowThresholdPercent ({low}), and at most 100; change one of the two"
        yield Problem(f"{field}.imageGCHighThresholdPercent", message, high)
    whole, part = (settings.get(f"shutdownGracePeriod{ending}", "0s") for ending in ("", "CriticalPods"))
    if seconds_in(part) > seconds_in(whole):
        message = f"is longer than shutdownGracePeriod ({whole}), of which it is a part; raise that"
        yield Problem(f"{field}.shutdownGracePeriodCriticalPods", message, part)
    if seconds_in(whole) and settings.get("shutdownGracePeriodByPodPriority"):
        yield Problem(
            f"{field}.shutdownGracePeriodByPodPriority", "contradicts shutdownGracePeriod; keep one of the two"
        )
    reserves = any("cpu" in settings.get(name, ()) for name in ("kubeReserved", "systemReserved"))
    reserves |= "reservedSystemCPUs" in settings or any("reserved" in flag for flag in flags)
    if settings.get("cpuManagerPolicy") == "static" and not reserves:
        yield Problem(f"{field}.cpuManagerPolicy", "needs a reserved processor; add cpu to systemReserved", "static")
    if settings.get("maxParallelImagePulls", 1) > 1 and settings.get("serializeImagePulls"):
        yield Problem(f"{field}.maxParallelImagePulls", "contradicts serializeImagePulls; remove one of the two")


def _rules(spec: AnySpec, group: AnyGroup) -> list[Rule]:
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
    return rules


def _misses_dns(spec: AnySpec, addresses: str) -> bool:
    """A link-local address is that of a DNS cache on the node, which is a usual set-up."""
    own = str(spec.kubernetes.service_cidr.network_address + _DNS_OFFSET)
    return not any(address == own or address.startswith("169.254.") for address in addresses.split(","))

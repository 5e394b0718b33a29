"""What docs/security.md says of the CIS benchmark holds for the files that the real kubeadm makes from our payload."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from clusterwright.addons.addon import Facts
from clusterwright.boot.cloud_config import ClusterBoot, node_config
from clusterwright.boot.kubeadm import Node
from clusterwright.clouds.plan import make_plan
from clusterwright.spec.spelling import parse_as_written
from tests.support import checkers
from tests.support.boot import BOOT, KEYS
from tests.support.payloads import files_of
from tests.support.project import REPOSITORY
from tests.support.specs import spec

SECTION = (REPOSITORY / "docs" / "security.md").read_text().partition("## The CIS benchmark")[2]
EXAMPLE = re.findall(r"(?s)```yaml\n(.*?)```", SECTION)[0]
LAST_CHECKS = {"1.1": 21, "1.2": 30, "1.3": 7, "1.4": 2, "2": 7, "3.1": 3, "3.2": 2, "4.1": 10, "4.2": 14, "4.3": 1}
API, MANAGER, SCHEDULER, ETCD = "kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"
KUBELET, ON = "kubelet", "enable-admission-plugins"
SET, STRONG = ".+", r"(TLS_ECDHE_\w+_GCM_SHA\d+,?)+"
# For each check, a program and the pattern that each of these settings must match. One that is not set is empty.
CHECKS = {
    "1.2.1": (API, {"anonymous-auth": "false"}),
    "1.2.2": (API, {"token-auth-file": ""}),
    "1.2.3": (API, {ON: ".*DenyServiceExternalIPs.*"}),
    "1.2.4": (API, {"kubelet-client-certificate": SET, "kubelet-client-key": SET}),
    "1.2.5": (API, {"kubelet-certificate-authority": SET}),
    **dict.fromkeys(("1.2.6", "1.2.7", "1.2.8"), (API, {"authorization-mode": "Node,RBAC"})),
    "1.2.9": (API, {ON: ".*EventRateLimit.*"}),
    "1.2.10": (API, {ON: "(?!.*AlwaysAdmit).*"}),
    "1.2.11": (API, {ON: ".*AlwaysPullImages.*"}),
    **dict.fromkeys(("1.2.12", "1.2.13"), (API, {"disable-admission-plugins": ""})),
    "1.2.14": (API, {ON: ".*NodeRestriction.*"}),
    "1.2.15": (API, {"profiling": "false"}),
    "1.2.16": (API, {"audit-log-path": SET}),
    "1.2.17": (API, {"audit-log-maxage": "30"}),
    "1.2.18": (API, {"audit-log-maxbackup": "10"}),
    "1.2.19": (API, {"audit-log-maxsize": "100"}),
    "1.2.21": (API, {"service-account-lookup": "|true"}),
    "1.2.22": (API, {"service-account-key-file": SET}),
    "1.2.23": (API, {"etcd-certfile": SET, "etcd-keyfile": SET}),
    "1.2.24": (API, {"tls-cert-file": SET, "tls-private-key-file": SET}),
    "1.2.25": (API, {"client-ca-file": SET}),
    "1.2.26": (API, {"etcd-cafile": SET}),
    "1.2.27": (API, {"encryption-provider-config": SET}),
    "1.2.29": (API, {"tls-cipher-suites": STRONG}),
    "1.2.30": (API, {"service-account-extend-token-expiration": "false"}),
    "1.3.1": (MANAGER, {"terminated-pod-gc-threshold": SET}),
    "1.3.2": (MANAGER, {"profiling": "false"}),
    "1.3.3": (MANAGER, {"use-service-account-credentials": "true"}),
    "1.3.4": (MANAGER, {"service-account-private-key-file": SET}),
    "1.3.5": (MANAGER, {"root-ca-file": SET}),
    "1.3.6": (MANAGER, {"feature-gates": "(?!.*RotateKubeletServerCertificate=false).*"}),
    "1.3.7": (MANAGER, {"bind-address": "127.0.0.1"}),
    "1.4.1": (SCHEDULER, {"profiling": "false"}),
    "1.4.2": (SCHEDULER, {"bind-address": "127.0.0.1"}),
    "2.1": (ETCD, {"cert-file": SET, "key-file": SET}),
    "2.2": (ETCD, {"client-cert-auth": "true"}),
    "2.3": (ETCD, {"auto-tls": ""}),
    "2.4": (ETCD, {"peer-cert-file": SET, "peer-key-file": SET}),
    "2.5": (ETCD, {"peer-client-cert-auth": "true"}),
    "2.6": (ETCD, {"peer-auto-tls": ""}),
    "2.7": (ETCD, {"trusted-ca-file": ".*/etcd/ca.crt"}),
    "3.2.1": (API, {"audit-policy-file": SET}),
    "4.2.1": (KUBELET, {"authentication.anonymous.enabled": "False"}),
    "4.2.2": (KUBELET, {"authorization.mode": "Webhook"}),
    "4.2.3": (KUBELET, {"authentication.x509.clientCAFile": SET}),
    "4.2.4": (KUBELET, {"readOnlyPort": ""}),
    # A kubelet reads a zero here as its default, which is four hours.
    "4.2.5": (KUBELET, {"streamingConnectionIdleTimeout": "|0s"}),
    "4.2.6": (KUBELET, {"makeIPTablesUtilChains": ""}),
    "4.2.7": (KUBELET, {"hostname-override": ""}),
    "4.2.8": (KUBELET, {"eventRecordQPS": ""}),
    "4.2.9": (KUBELET, {"tlsCertFile": SET, "tlsPrivateKeyFile": SET}),
    "4.2.10": (KUBELET, {"rotateCertificates": "True"}),
    "4.2.11": (KUBELET, {"serverTLSBootstrap": "True"}),
    "4.2.12": (KUBELET, {"tlsCipherSuites": STRONG}),
    "4.2.13": (KUBELET, {"podPidsLimit": "[0-9]+"}),
    "4.2.14": (KUBELET, {"seccompDefault": "True"}),
}


@dataclass
class Generated:
    folder: Path
    payload: dict
    settings: dict  # by program

    def met(self):
        return {
            number
            for number, (program, patterns) in CHECKS.items()
            if all(re.fullmatch(pattern, self.settings[program].get(name, "")) for name, pattern in patterns.items())
        }

    def modes(self, pattern):
        return {path.stat().st_mode & 0o777 for path in self.folder.glob(pattern)}


def numbers_in(text):
    found = []
    for group, first, last in re.findall(r"(?<![\d.])([1-4](?:\.\d)?)\.(\d+)(?:\N{EN DASH}\1\.(\d+))?", text):
        found += [f"{group}.{number}" for number in range(int(first), int(last or first) + 1)]
    return found


def first_columns(text):
    return numbers_in(" ".join(re.findall(r"(?m)^\|([^|]*)\|", text)))


MET = set(first_columns(SECTION.partition("### Left to you")[0]))
WITH_THE_EXAMPLE = set(numbers_in(" ".join(re.findall("#.*", EXAMPLE))))


def flags_in(words):
    flags = {}
    for name, _, value in (word.removeprefix("--").partition("=") for word in words):
        flags[name] = f"{flags[name]},{value}" if name in flags else value
    return flags


def flattened(fields, prefix=""):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, ",".join(value) if isinstance(value, list) else str(value)


def generated(plan, folder):
    """With --dry-run, kubeadm writes only into the folder that it is given, and starts nothing."""
    layout = plan.layout
    boot = ClusterBoot(layout.spec, KEYS, ["api.invalid"], Facts(), {}, {})
    node = Node("ip-10-0-0-5.us-west-2.compute.internal", "10.0.0.5")
    payload = files_of(node_config(boot, layout.groups["control-plane"], node, founder=True))
    for path, text in payload.items():
        (local := folder / "in" / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        local.write_text(text.replace(BOOT, f"{folder}/in{BOOT}"))
    (out := folder / "out").mkdir()
    for phase in ("certs all", "kubeconfig all", "control-plane all", "etcd local", "kubelet-start"):
        command = ["init", "phase", *phase.split(), "--dry-run", "--config", f"{folder}/in{BOOT}/kubeadm.yaml"]
        environment = {**os.environ, "KUBEADM_INIT_DRYRUN_DIR": str(out)}
        subprocess.run([*checkers.kubeadm(), *command], env=environment, check=True, timeout=120, umask=0o022)
    settings = {
        program: flags_in(yaml.safe_load((out / f"{program}.yaml").read_text())["spec"]["containers"][0]["command"][1:])
        for program in (API, MANAGER, SCHEDULER, ETCD)
    }
    settings[KUBELET] = dict(flattened(yaml.safe_load((out / "config.yaml").read_text())))
    settings[KUBELET] |= flags_in((out / "kubeadm-flags.env").read_text().split('"')[1].split())
    return Generated(out, payload, settings)


def plan_with(**keys):
    return make_plan(parse_as_written(spec(3, 2, **keys)), Path())


def test_the_page_places_each_check_once():
    every = [f"{group}.{number + 1}" for group, last in LAST_CHECKS.items() for number in range(last)]
    assert sorted([*first_columns(SECTION), *WITH_THE_EXAMPLE]) == sorted(every)


def test_a_default_cluster_meets_what_the_page_says_and_no_more(tmp_path):
    made = generated(plan_with(), tmp_path)
    assert made.met() == MET & CHECKS.keys()
    assert made.modes("kube-*.yaml") | made.modes("etcd.yaml") | made.modes("*.conf") == {0o600}
    assert (made.modes("**/*.key"), made.modes("**/*.crt"), made.modes("config.yaml")) == ({0o600}, {0o644}, {0o644})
    encryption = yaml.safe_load(made.payload[made.settings[API]["encryption-provider-config"]])
    assert list(encryption["resources"][0]["providers"][0]) == ["secretbox"]
    assert made.payload[f"{BOOT}/pki/ca.crt"] != made.payload[f"{BOOT}/pki/etcd/ca.crt"]


def test_the_stricter_example_meets_its_checks_with_no_warning(tmp_path):
    keys = yaml.safe_load(EXAMPLE)
    plan = plan_with(**keys)
    assert list(plan.warnings) == []
    made = generated(plan, tmp_path)
    assert made.met() == (MET | WITH_THE_EXAMPLE) & CHECKS.keys()
    admission = yaml.safe_load(made.payload[made.settings[API]["admission-control-config-file"]])
    assert [plugin["name"] for plugin in admission["plugins"]] == ["EventRateLimit", "PodSecurity"]

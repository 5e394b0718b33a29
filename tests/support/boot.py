"""Boot files for a cluster that uses every setting."""

from pathlib import Path

from clusterwright.addons.addon import CLOUD_CONTROLLER, Facts
from clusterwright.addons.listing import addons_of
from clusterwright.aws import layout as aws
from clusterwright.aws.cloud_controller import aws_cloud_controller
from clusterwright.aws.ecr import with_ecr
from clusterwright.boot.cloud_config import ClusterBoot, node_config, whole_user_data
from clusterwright.boot.kubeadm import BOOT_FOLDER, Node
from clusterwright.boot.pki import encryption_key_name, new_encryption_key, new_pki
from clusterwright.powervs import layout as powervs
from clusterwright.powervs.cloud_controller import powervs_cloud_controller
from clusterwright.spec import parse_spec
from tests.support.specs import powervs_spec, spec

BOOT = BOOT_FOLDER
KEYS = new_pki() | {encryption_key_name(1): new_encryption_key()}
ROLES = {"founder": "control-plane", "control plane": "control-plane", "worker": "general"}
HOSTILE = "no\n---\n$(touch pwned) `id` '\"\\ {{ v1.x }} #: é \u2028"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA== ops: #1"


def addons_in(parsed):
    return addons_of(parsed, Path(), {}, parsed.kubernetes.version.minor)


def cloud_config(role, **kubernetes):
    arguments = {"apiServerArgs": {"oidc-client-id": HOSTILE}, "schedulerArgs": {"profiling": False}}
    pool = {
        "labels": {"workload": "batch"},
        "taints": ["workload=batch:NoSchedule"],
        "kubeletArgs": {"max-pods": 200},
        "files": [{"path": "/etc/site.conf", "content": HOSTILE}],
        "preKubeadm": ["note before"],
        "postKubeadm": ["note after"],
    }
    api = {"port": 443, "extraNames": ["api.example.com", "10.0.0.9"]}
    parsed = parse_spec(spec(3, 1, kubernetes=arguments | kubernetes, api=api, pools={"general": pool}, backup=False))
    name = "clusterwright-0123456789ab"
    facts = Facts("0123456789ab", controller=[aws_cloud_controller(parsed.kubernetes.version, name)])
    cluster = ClusterBoot(parsed, KEYS, ["api.elb.example.com"], facts, addons_in(parsed), {})
    node = Node(
        "ip-10-0-0-4.us-west-2.compute.internal", "10.0.0.4", "aws:///us-west-2a/i-0123", machine=f"{ROLES[role]}-0"
    )
    return node_config(cluster, with_ecr(aws.lay_out(parsed).groups[ROLES[role]]), node, founder=role == "founder")


def powervs_user_data(role, **overrides):
    """The most that Clusterwright itself adds: a cloud controller and a virtual IP."""
    block = {"network": {"name": "machines"}}
    parsed = parse_spec(powervs_spec(3, 1, powervs=block, api={"vip": {"address": "172.30.0.9"}}, **overrides))
    settings = dict.fromkeys(("accountID", "g2VpcName", "g2VpcSubnetNames", "powerVSCloudInstanceID"), "x" * 250)
    controller = powervs_cloud_controller(settings | {"g2ResourceGroupName": 'a "b"\n[c]'}, "k" * 44, "d" * 23)
    addons = addons_in(parsed) | {CLOUD_CONTROLLER: addons_in(parse_spec(spec()))[CLOUD_CONTROLLER]}
    cluster = ClusterBoot(parsed, KEYS, ["172.30.0.9"], Facts(controller=[controller]), addons, {}, holds_vip=True)
    group = powervs.lay_out(parsed).groups[ROLES[role]]
    return whole_user_data(cluster, group, Node("n" * 47), founder=role == "founder")

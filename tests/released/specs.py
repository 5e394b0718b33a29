"""The clusters that are captured. They are small, but use each kind of setting that a release records or digests."""

from clusterwright_sandbox.metal import rack
from tests.support.account import A, B
from tests.support.ibm_account import ED25519_KEY, RSA_KEY
from tests.support.specs import IMAGE, merged, metal_spec, powervs_spec, spec

# An image's URL is part of the digest of a host's disk, so it must not contain the sandbox's port, which varies.
IMAGE_SERVER = "http://images.invalid"
FILES = {"manifests/team.yaml": "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: team\n"}
SECRETS = {
    "registryToken": "sandbox-registry-token",
    "controllerApiKey": "sandbox-controller-key",
    "bmcPassword": rack.BMC_PASSWORD,
}


def spec_for(cloud, url):
    """Returns the spec to capture on this cloud.

    AWS and PowerVS wait for their nodes, which is the default. Bare metal does not, because the fake API cannot serve a
    virtual IP.
    """
    if cloud == "aws":
        own = {
            "aws": {"zones": [A, B], "tags": {"team": "platform", "cost-centre": "4711"}},
            "kubernetes": {"waitForReady": None},
            "api": {"allowedCidrs": ["198.51.100.0/24"]},
            "machineDefaults": {"rootDisk": {"sizeGiB": 50}},
        }
        return merged(spec(1, 2, **own), _settings("control-plane-0", "general-1"))
    if cloud == "powervs":
        own = {
            "powervs": {"controllerApiKey": {"secret": "controllerApiKey"}},
            "kubernetes": {"waitForReady": None},
            "api": {"allowedCidrs": ["198.51.100.0/24"]},
            "machineDefaults": {"image": IMAGE, "processors": 0.5, "memoryGiB": 8},
        }
        return merged(powervs_spec(1, 2, **own), _settings("control-plane-0", "general-1"))
    hints = {
        "host-01": {"rootDevice": {"deviceName": "/dev/sda"}},
        "host-02": {"rootDevice": {"serialNumber": "disk-0"}},
    }
    own = {"metal": {"hosts": hints}, "machineDefaults": {"image": rack.image_of(IMAGE_SERVER)}}
    return merged(metal_spec([1], [2], [3], url, **own), _settings("host-01", "host-02"))


def _settings(control_plane, worker):
    """Returns settings with both short and long values, because a value over 60 characters is recorded as a digest."""
    files = [
        {"path": "/etc/motd", "content": "Managed by the platform team. Grüße!\n", "mode": "0444"},
        {"path": "/etc/registry-token", "content": {"secret": "registryToken"}},
    ]
    return {
        "kubernetes": {
            "podCidr": "10.244.0.0/16",
            "manifests": [*FILES],
            "apiServerArgs": {"audit-log-maxage": "30", "oidc-issuer-url": "https://login.example.com/platform"},
            "controllerManagerArgs": {"terminated-pod-gc-threshold": "100"},
            "schedulerArgs": {"v": "2"},
        },
        "api": {"extraNames": ["api.dev.example.com"]},
        "machineDefaults": {"sshKeys": [RSA_KEY, ED25519_KEY]},
        "controlPlane": {
            "files": files,
            "kubeletArgs": {"max-pods": "50"},
            "preKubeadm": ["sysctl -w vm.max_map_count=262144"],
            "revision": 1,
            "replace": {control_plane: 1},
        },
        "pools": {
            "general": {
                "labels": {"example.com/team": "platform", "example.com/tier": "batch", "disk": "ssd"},
                "taints": ["dedicated=batch:NoSchedule"],
                "files": files,
                "kubeletArgs": {"max-pods": "200"},
                "preKubeadm": ["update-ca-certificates"],
                "postKubeadm": ["touch /var/lib/joined"],
                "rollout": {"drainTimeout": "300s"},
                "revision": 2,
                "replace": {worker: 3},
            }
        },
    }

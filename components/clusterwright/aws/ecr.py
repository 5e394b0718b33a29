"""Lets a kubelet pull private images from ECR, with its machine's role.

A kubelet exits if its credential provider is missing. So its provider is a small script, which downloads the real one
when an image in ECR is first pulled. A machine's boot then never depends on that download.
"""

import json
from dataclasses import replace

from clusterwright.boot.script_text import script_text
from clusterwright.layout.cluster import Group
from clusterwright.spec.aws import AwsMachine
from clusterwright.spec.flags import as_read
from clusterwright.spec.node import File
from clusterwright.spec.reserved_paths import ECR_FOLDER

# The provider speaks a stable API, so one release serves every version of Kubernetes. Some releases have a git tag but
# no binaries. Choose one that kubernetes/k8s.io lists, with these checksums, in artifacts/manifests.
_RELEASE = "https://artifacts.k8s.io/binaries/cloud-provider-aws/v1.37.0"
_AMD64_SHA256 = "842e0fd8159f5ed8df2f38e6521e1e4f0a1ee80cf1e1ac119bbf20bf9c20681c"
_ARM64_SHA256 = "dd4748d167b0167cd4a66779dbbe4964e17a29a076aaa3d2b63cfc36ae84b52c"

_NAME = "ecr-credential-provider"
_CONFIGURATION = f"{ECR_FOLDER}/config.json"
_FLAGS = {"image-credential-provider-bin-dir": ECR_FOLDER, "image-credential-provider-config": _CONFIGURATION}
_REGISTRIES = (
    *(f"*.dkr.ecr.*.amazonaws.{ending}" for ending in ("com", "com.cn", "eu")),
    "*.dkr.ecr-fips.*.amazonaws.com",
    "*.dkr-ecr.*.on.aws",
    "*.dkr-ecr-fips.*.on.aws",
)


def with_ecr(group: Group[AwsMachine]) -> Group[AwsMachine]:
    """Returns the group with the provider's files and flags, unless its spec sets up providers of its own.

    The result is only for writing a payload. Recorded as the group's settings, it would roll every machine.
    """
    settings = group.settings
    if _FLAGS.keys() & as_read(settings.kubelet_args).keys():
        return group
    provider = {
        "name": _NAME,
        "apiVersion": "credentialprovider.kubelet.k8s.io/v1",
        "matchImages": _REGISTRIES,
        "defaultCacheDuration": "0s",  # Each answer says how long it lasts.
        "args": [_RELEASE, _AMD64_SHA256, _ARM64_SHA256],
    }
    configuration = {"apiVersion": "kubelet.config.k8s.io/v1", "kind": "CredentialProviderConfig"}
    ours = (
        File(path=_CONFIGURATION, content=json.dumps({**configuration, "providers": [provider]})),
        File(path=f"{ECR_FOLDER}/{_NAME}", content=script_text(f"{_NAME}.sh", "clusterwright.aws"), mode="0755"),
    )
    changes = {"files": (*ours, *settings.files), "kubelet_args": {**_FLAGS, **settings.kubelet_args}}
    return replace(group, settings=settings.model_copy(update=changes))

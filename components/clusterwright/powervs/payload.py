"""Checks that a cloud-config fits in user data. On PowerVS all of it goes there, even a control plane's CA keys."""

from collections.abc import Iterator, Mapping, Sequence

from clusterwright.addons.addon import Manifest
from clusterwright.addons.documents import to_yaml
from clusterwright.boot.cloud_config import users_texts
from clusterwright.boot.restore import room_for_restore
from clusterwright.powervs.layout import PowerVsLayout
from clusterwright.spec import Problem
from clusterwright.spec.cluster import group_field

USER_DATA_LIMIT = 63_000 * 3 // 4  # IBM does not say whether its limit of 63 KB applies before or after base64.
# The bytes that are reserved for Clusterwright's own part of the cloud-config.
_OUR_SHARE_OF_CONTROL_PLANE, _OUR_SHARE_OF_WORKER = 30_000, 13_000


def size_problems(
    layout: PowerVsLayout, manifests: Sequence[Manifest], secrets: Mapping[str, str]
) -> Iterator[Problem]:
    for name, group in layout.groups.items():
        room = USER_DATA_LIMIT - (_OUR_SHARE_OF_CONTROL_PLANE if group.is_control_plane else _OUR_SHARE_OF_WORKER)
        room -= room_for_restore(layout.spec) if group.is_control_plane else 0
        texts = [*users_texts(layout.spec, group, manifests, secrets), *group.machine.ssh_keys]
        if (size := len(to_yaml([{"write_files": [{"content": text} for text in texts]}]).encode())) > room:
            yield Problem(
                group_field(name),
                f"its files, commands, keys and manifests take {size} bytes, and user data has room for {room}; "
                "give large manifests as {url, sha256}, and download large files in preKubeadm",
            )

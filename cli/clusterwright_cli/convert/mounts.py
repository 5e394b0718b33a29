"""Converts the `extraVolumes` of the control plane's components."""

from clusterwright.spec.flag_files import is_within
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Block, Entry, kept
from clusterwright_cli.convert.fields import Fields

COMPONENTS = ("apiServer", "controllerManager", "scheduler")
_MADE_AS_A_FOLDER = "a path that the machine lacks is made as an empty folder"
# A folder in the place of one of these would keep it from being made later.
_NO_FOLDERS = ("FileOrCreate", "Socket", "CharDevice", "BlockDevice")


def offer_mounts(draft: Draft, configuration: Fields) -> None:
    for component in COMPONENTS:
        for volume in configuration.at(f"{component}.extraVolumes").each():
            path, source = (volume.at(key).take().removesuffix("/") for key in ("mountPath", "hostPath"))
            # kubeadm mounts for writing unless it is told otherwise, and a spec does the opposite.
            mount: Block = {"path": path, "readOnly": volume.at("readOnly").take_flag(), "component": component}
            if source != path and volume.at("hostPath"):
                mount["hostPath"] = source
            draft.offer(draft.spec["kubernetes"], "mounts", path, mount, volume)
            volume.at("name").drop("Clusterwright names the volume")
            if volume.at("pathType").take() not in ("", "DirectoryOrCreate"):
                volume.at("pathType").drop(f"no type is checked, and {_MADE_AS_A_FOLDER}")


def drop_those_without_their_files(mounts: list[Entry], written: set[str], lost: set[str]) -> None:
    for mount in kept(mounts):
        if (source := on_machine(mount, mount.name)) in lost:
            mount.drop(f"it needs {source}, which is not written")
        elif source not in written and mount.source.at("pathType").peek() in _NO_FOLDERS:
            mount.drop(f"{_MADE_AS_A_FOLDER}; mount the folder that holds it")


def holding(mounts: list[Entry], flags_key: str, path: str) -> Entry | None:
    """Returns the innermost mount, kept or dropped, through which the component with these flags saw the path."""
    own = [mount for mount in mounts if mount.name and f"{mount.value['component']}Args" == flags_key]
    found = [mount for mount in own if is_within(path, [mount.name])]
    return max(found, key=lambda mount: (len(mount.name), not mount.reason), default=None)


def on_machine(mount: Entry, path: str) -> str:
    return str(mount.value.get("hostPath", mount.name)) + path.removeprefix(mount.name)

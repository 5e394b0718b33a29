"""Checks that `kubernetes.mounts` hide nothing that a control plane's programs need."""

from collections.abc import Sequence

from clusterwright.spec.findings import AnySpec, Findings
from clusterwright.spec.flag_files import IN_EVERY_POD, MOUNTED, is_within
from clusterwright.spec.flags import as_read
from clusterwright.spec.hardening import AUDIT_LOG, AUDIT_LOG_FLAG, FOLDER
from clusterwright.spec.mounts import Mount
from clusterwright.spec.problems import Problem

_OF_THE_IMAGE = ("/usr/local/bin", *IN_EVERY_POD)


def mount_problems(spec: AnySpec) -> Findings:
    mounts, kubernetes = spec.kubernetes.mounts, spec.kubernetes
    log = as_read(kubernetes.api_server_args).get(AUDIT_LOG_FLAG, AUDIT_LOG if kubernetes.audit else "")
    for index, mount in enumerate(mounts):
        if any((other.component, other.path) == (mount.component, mount.path) for other in mounts[:index]):
            message = f"is mounted twice into {mount.component}; keep one of the two"
        elif mount.read_only and (mount.component, mount.path) == ("apiServer", log.rpartition("/")[0]):
            message = "holds the audit log, and is mounted for writing already; remove this entry"
        else:
            message = _what_it_hides(mount) or _missing_mount_point(mount, mounts[:index], log.rpartition("/")[0])
        if message:
            yield Problem(f"kubernetes.mounts[{index}].path", message, mount.path)


def _what_it_hides(mount: Mount) -> str:
    taken = (*MOUNTED[mount.component], *([FOLDER] if mount.component == "apiServer" else []))
    if mount.path in taken:
        return f"is mounted into {mount.component} already; remove this entry"
    # The machine's own folder of that name holds what is needed. Any other folder would hide it.
    needed = (*_OF_THE_IMAGE, *(taken if mount.source != mount.path else ()))
    hidden = next((path for path in needed if is_within(path, [mount.path])), None)
    return f"would hide {hidden} from {mount.component}; mount a folder of your own" if hidden else ""


def _missing_mount_point(mount: Mount, earlier: Sequence[Mount], log_folder: str) -> str:
    """A mount point cannot be made inside a read-only mount. It is there only if the machine's paths nest alike."""
    others = [other for other in earlier if other.component == mount.component]
    others += [Mount(path=path) for path in MOUNTED[mount.component]]
    if mount.component == "apiServer":
        others += [
            Mount(path=FOLDER),
            *([Mount.model_construct(path=log_folder, read_only=False)] if log_folder else []),
        ]
    for other in others:
        outer, inner = sorted((mount, other), key=lambda one: len(one.path))
        is_alike = inner.source == outer.source + inner.path.removeprefix(outer.path)
        if outer.read_only and is_within(inner.path, [outer.path]) and not is_alike:
            return f"cannot be mounted, as {inner.path} would lie in the read-only {outer.path}; choose another path"
    return ""

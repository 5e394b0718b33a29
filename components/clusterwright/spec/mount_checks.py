"""Checks that `kubernetes.mounts` hide nothing that a control plane's programs need."""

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
            message = _what_it_hides(mount)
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

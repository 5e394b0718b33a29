"""The values of `kubernetes.audit`, and the flags by which a user configures the same things without us."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, SerializeAsAny

from clusterwright.spec.base import Model
from clusterwright.spec.values import Text, whole_number

FOLDER = "/etc/kubernetes/clusterwright"  # `kubeadm reset` leaves it alone, so a join can be tried again
ADMISSION_FILE, ENCRYPTION_FILE, AUDIT_POLICY_FILE = (
    f"{FOLDER}/{name}.yaml" for name in ("admission", "encryption", "audit")
)
AUDIT_FILE_MIB, AUDIT_FILES = 100, 10
ADMISSION_FLAG, ENCRYPTION_FLAG = "admission-control-config-file", "encryption-provider-config"
AUDIT_POLICY_FLAG, AUDIT_LOG_FLAG = "audit-policy-file", "audit-log-path"


class Audit(Model):
    policy: Text | None = None
    """A project file that holds an audit Policy. By default each request is logged without its body."""
    max_size_mib: Annotated[int | None, PlainValidator(whole_number(1, 10_000)), Field(alias="maxSizeMiB")] = None
    """The size at which the log is rotated, in MiB. Defaults to 100."""
    max_files: Annotated[int | None, PlainValidator(whole_number(1, 1000))] = None
    """How many rotated logs each control plane keeps. Defaults to 10."""


def _audit(value: Any) -> bool | Audit:
    if value is True or value is False or value in ("true", "false"):
        return value in (True, "true")
    if not isinstance(value, dict | Audit):
        raise ValueError("must be true, false, or a map of policy, maxSizeMiB and maxFiles")
    audit = Audit.model_validate(value)
    return True if audit == Audit() else audit  # `{}` means the same as `true`, so an edit between them rolls nothing.


AuditSetting = SerializeAsAny[Annotated[bool | Audit, PlainValidator(_audit, bool | Audit)]]

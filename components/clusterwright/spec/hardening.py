"""The values of `kubernetes.audit` and `encryption`, and the flags that configure the same things."""

from typing import Annotated, Any, TypeVar

from pydantic import Field, PlainValidator, SerializeAsAny

from clusterwright.spec.base import Model
from clusterwright.spec.values import Text, whole_number

FOLDER = "/etc/kubernetes/clusterwright"  # `kubeadm reset` leaves it alone, so a join can be tried again
ADMISSION_FILE, ENCRYPTION_FILE, AUDIT_POLICY_FILE = (
    f"{FOLDER}/{name}.yaml" for name in ("admission", "encryption", "audit")
)
AUDIT_LOG = "/var/log/kubernetes/audit/audit.log"
AUDIT_FILE_MIB, AUDIT_FILES = 100, 10
ADMISSION_FLAG, ENCRYPTION_FLAG = "admission-control-config-file", "encryption-provider-config"
RELOAD_FLAG = f"{ENCRYPTION_FLAG}-automatic-reload"
AUDIT_POLICY_FLAG, AUDIT_LOG_FLAG = "audit-policy-file", "audit-log-path"


class Audit(Model):
    policy: Text | None = None
    """A project file that holds an audit Policy. By default each request is logged without its body."""
    max_size_mib: Annotated[int | None, PlainValidator(whole_number(1, 10_000)), Field(alias="maxSizeMiB")] = None
    """The size at which the log is rotated, in MiB. Defaults to 100."""
    max_files: Annotated[int | None, PlainValidator(whole_number(1, 1000))] = None
    """How many rotated logs each control plane keeps. Defaults to 10."""


class Encryption(Model):
    revision: Annotated[int | None, PlainValidator(whole_number(1, 10**14))] = None
    """The number of the key, which starts at 1. Raise it to rotate the key."""


_M = TypeVar("_M", bound=Model)


def _switch(model: type[_M], keys: str) -> PlainValidator:
    def validate(value: Any) -> bool | _M:
        if value is True or value is False or value in ("true", "false"):
            return value in (True, "true")
        if not isinstance(value, dict | model):
            raise ValueError(f"must be true, false, or a map of {keys}")
        settings = model.model_validate(value)
        return True if settings == model() else settings  # `{}` is `true`, so an edit between them rolls nothing.

    return PlainValidator(validate, bool | model)


AuditSetting = SerializeAsAny[Annotated[bool | Audit, _switch(Audit, "policy, maxSizeMiB and maxFiles")]]
EncryptionSetting = SerializeAsAny[Annotated[bool | Encryption, _switch(Encryption, "revision")]]


def key_revision(setting: bool | Encryption) -> int:
    """Returns 0 if Secrets are not encrypted."""
    return setting.revision or 1 if isinstance(setting, Encryption) else int(setting)

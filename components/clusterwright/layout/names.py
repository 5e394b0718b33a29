"""Names in the cloud. They are stored by users' clouds and state, so none may ever change."""

import hashlib
import re
import secrets

ID_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_LENGTH = 12
CLUSTER_ID = re.compile(f"[{ID_ALPHABET}]{{{_ID_LENGTH}}}")
_DIGEST_LENGTH = 6

BALANCER_NAME_LIMIT = 32
ROLE_NAME_LIMIT = 64
GROUP_NAME_LIMIT = 255


def new_cluster_id() -> str:
    return "".join(secrets.choice(ID_ALPHABET) for _ in range(_ID_LENGTH))


def cloud_name(cluster_id: str, label: str, limit: int) -> str:
    """The fixed start keeps clear of `internal-` and `sg-`, which AWS refuses."""
    return f"cw-{fit_label(label, limit - len(f'cw--{cluster_id}'))}-{cluster_id}"


def fit_label(label: str, room: int) -> str:
    """Puts a digest in place of whatever does not fit or is not allowed."""
    readable = re.sub("[^a-z0-9]+", "-", label.lower()).strip("-")
    if readable != label or len(label) > room:
        digest = hashlib.sha256(label.encode()).hexdigest()[:_DIGEST_LENGTH]
        readable = f"{readable[: room - _DIGEST_LENGTH - 1].rstrip('-')}-{digest}".lstrip("-")
    return readable


def controller_name(cluster_id: str) -> str:
    """What in-cluster controllers call the cluster. It follows from the id alone, so audit needs no spec."""
    return f"clusterwright-{cluster_id}"


def listed(names: list[str], most: int = 12) -> str:
    """Joins names for a message, and only counts those beyond `most`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")

"""The names of cloud resources. Users' clouds and state hold these names, so they must never change."""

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
    """Returns a name of at most `limit` characters.

    The fixed `cw-` prefix ensures that it never starts with `internal-` or `sg-`, which AWS refuses.
    """
    return f"cw-{fit_label(label, limit - len(f'cw--{cluster_id}'))}-{cluster_id}"


def fit_label(label: str, room: int) -> str:
    """Returns the label as it is if it is valid and fits in `room` characters.

    Otherwise the label is cleaned and shortened, and a digest of the original is added to keep it distinct.
    """
    readable = re.sub("[^a-z0-9]+", "-", label.lower()).strip("-")
    if readable != label or len(label) > room:
        digest = hashlib.sha256(label.encode()).hexdigest()[:_DIGEST_LENGTH]
        readable = f"{readable[: room - _DIGEST_LENGTH - 1].rstrip('-')}-{digest}".lstrip("-")
    return readable


def controller_name(cluster_id: str) -> str:
    """Returns the cluster's name as in-cluster controllers know it.

    It depends only on the id, so `audit` can work it out without a spec.
    """
    return f"clusterwright-{cluster_id}"


def listed(names: list[str], most: int = 12) -> str:
    """Joins names for a message, and only counts those beyond `most`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")

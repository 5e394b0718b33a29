"""What a cluster writes on a node in Ironic. Users' nodes already hold these values, so none may ever change."""

import uuid

MARK = "clusterwright"  # the key in a node's `extra` for the claim, and in its `instance_info` for what is on disk
PREVIOUS_MARK = "clusterwright_previous"  # in `instance_info`: what is on disk until Ironic has accepted a rebuild
PROBE_MARK = "clusterwright_probe"  # in the `extra` of a node that exists only to read a host's power state
RETIRED_REASON = "Clusterwright: its disks hold a cluster's CA keys. Erase them fully before anyone else uses it"
LAYERS = ("hosts",)
_NAMESPACE = uuid.UUID("5f0d6c1e-7b1a-4c0e-9d57-3c1a5e0b8a42")


def claim_id(cluster_id: str, boot_mac: str) -> str:
    """Returns the `instance_uuid` that claims a node. Ironic lets only one party set that field.

    A node that we enrol also has this value as its own id, which is how we tell it from a borrowed node.
    """
    return str(uuid.uuid5(_NAMESPACE, f"{cluster_id}/{boot_mac}"))


def probe_id(cluster_id: str, boot_mac: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, f"{cluster_id}/{boot_mac}/probe"))


def node_name(cluster_id: str, host: str) -> str:
    return f"cw-{cluster_id}-{host}"


def slot(host: str) -> str:
    return f"host/{host}"

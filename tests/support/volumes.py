"""Volumes and their claims, as provisioners write them."""

HOSTNAME = "kubernetes.io/hostname"
LOCAL = {"local": {"path": "/srv/data"}}


def needs(key, *values, operator="In"):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


def claimed_volume(name, source, *requirements, phase="Bound"):
    """Returns a volume whose node must meet all the requirements, and its claim, `default/NAME-claim`."""
    named = {"namespace": "default", "name": f"{name}-claim"}
    size, access = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    affinity = {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": list(requirements)}]}}}
    spec = {"capacity": size, "persistentVolumeReclaimPolicy": "Retain", "claimRef": named, **access, **source}
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "status": {"phase": phase}}
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": dict(named)}
    return (
        volume | {"spec": spec | (affinity if requirements else {})},
        claim | {"spec": {"resources": {"requests": size}, "volumeName": name, **access}},
    )


def local_volume(name, node, **more):
    return claimed_volume(name, LOCAL, needs(HOSTNAME, node), **more)

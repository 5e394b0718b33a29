"""The events of a roll as docs/changes.md describes it, in the words of `timeline.py`."""

BALANCERS = 2  # the API has a private one and a public one


def arrives(label):
    return [f"{label} is created", f"{label} is Ready"]


def joins_balancers(label):
    return [f"{label} joins a balancer"] * BALANCERS


def leaves_balancers(label):
    return [f"{label} leaves a balancer"] * BALANCERS


def control_plane_arrives(label):
    return [*arrives(label), f"{label} votes in etcd", f"{label} serves the API", *joins_balancers(label)]


def drains(label):
    return [f"{label} is cordoned", f"{label} has its pod evicted"]


def is_deleted(label):
    return [f"{label} is terminated", f"{label} has its Node deleted"]


def worker_leaves(label):
    return [*drains(label), *is_deleted(label)]


def control_plane_leaves(label):
    return [*drains(label), *leaves_balancers(label), f"{label} leaves etcd", *is_deleted(label)]


def worker_rolls(name):
    return [*arrives(f"{name}#2"), *worker_leaves(f"{name}#1")]


def control_plane_rolls(name):
    return [*control_plane_arrives(f"{name}#2"), *control_plane_leaves(f"{name}#1")]


def of_machines(events):
    """Without the writes of configuration, which a resumed roll may repeat."""
    return [event for event in events if not event.endswith(" is written")]


def in_a_resumed_roll(events):
    """A resumed roll first adds each recorded control plane to the balancers, even one that does not serve yet."""
    return [event for event in of_machines(events) if not event.endswith(" joins a balancer")]

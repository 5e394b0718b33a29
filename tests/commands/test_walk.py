"""Every type of resource in the examples, through each command that acts on one resource.

A case ends with a cluster that works, or with a refusal that comes before any harm and has a remedy.
CI runs a sample, and `make test-commands` runs all.
"""

import pytest

from tests.commands.cluster import ACCOUNTS, CONTROL_PLANE, WORKER
from tests.support.account import objects
from tests.support.project import pinned_urns

# These come in a control plane's and a worker's kind, which must be treated differently.
BY_ROLE = ("Instance", "PowerVsMachine", "MetalHost")
SAMPLE = {
    "aws": [
        ("replace", "Vpc"),
        ("replace", "TargetGroupAttachment"),
        ("replace", "Instance", "control-plane"),
        ("taint", "Identity"),
        ("state-delete", "Instance", "control-plane"),
    ],
    "powervs": [
        ("replace", "Pki"),
        ("taint", "PowerVsWorkspace"),
        ("state-delete", "Identity"),
        ("destroy-target", "PowerVsMachine", "worker"),
        ("destroy-exclude", "PowerVsMachine", "worker"),
    ],
    "metal": [("taint", "MetalHost", "worker"), ("destroy-exclude", "MetalHost", "worker")],
}


def replace(cluster, urn):
    if refusal := _refusal(cluster, lambda: cluster.project.attempt("up", "--replace", urn)):
        assert "without --replace" in refusal
        cluster.assert_state_is_unchanged()
    else:
        cluster.assert_it_works()


def taint(cluster, urn):
    cluster.project.pulumi("state", "taint", urn)
    if refusal := _refusal(cluster, lambda: cluster.project.attempt("up")):
        assert "pulumi state untaint" in refusal
        cluster.project.pulumi("state", "untaint", urn)
        cluster.assert_state_is_unchanged()
    else:
        cluster.assert_it_works()


def state_delete(cluster, urn):
    cluster.project.pulumi("state", "delete", urn, "--target-dependents", "--yes")
    if not [resource for resource in cluster.project.resources() if resource["type"].endswith(":Cluster")]:
        assert cluster.is_untouched()  # the user has told Pulumi to forget the whole cluster, which runs on
    elif refusal := _refusal(cluster, lambda: cluster.project.attempt("up")):
        assert "pulumi stack import" in refusal
    else:
        cluster.assert_it_works()


def destroy_target(cluster, urn):
    _destroy_in_part(cluster, "--target", urn, "--target-dependents")


def destroy_exclude(cluster, urn):
    _destroy_in_part(cluster, "--exclude", urn)


def _destroy_in_part(cluster, *arguments):
    project = cluster.project
    if refusal := _refusal(cluster, lambda: project.attempt("destroy", *arguments)):
        assert "first run `pulumi destroy --target-dependents" in refusal
        cluster.assert_state_is_unchanged()
        return
    if cluster.survivors():
        assert project.urn("Pki", "cluster"), "the keys must stay while any machine does"
    if refusal := _refusal(cluster, lambda: project.attempt("up")):
        assert "pulumi destroy" in refusal
        project.destroy()
        assert cluster.account.inventory() == cluster.empty
    else:
        cluster.assert_it_works()


def _refusal(cluster, command):
    """Its words, or nothing if the command passed. A refusal comes before any harm."""

    def cloud():
        # A deleted balancer's interfaces go by themselves a little later.
        return objects(cluster.account.inventory() | {"interface": []}), cluster.survivors()

    before = cloud()
    if (result := command()).status == 0:
        return ""
    assert cloud() == before, result.text
    return result.text


COMMANDS = {
    walk.__name__.replace("_", "-"): walk for walk in (replace, taint, state_delete, destroy_target, destroy_exclude)
}


def _type_of(urn):
    return urn.rpartition("::")[0].rpartition("::")[2].rpartition("$")[2]


def _cases():
    for cloud in ACCOUNTS:
        for token in sorted({_type_of(urn) for urn in pinned_urns(cloud)}):
            kind = token.rpartition(":")[2]
            is_component = token.startswith("clusterwright:")
            for role in ("control-plane", "worker") if kind in BY_ROLE else ("",):
                for command in COMMANDS:
                    name = tuple(filter(None, (command, kind, role, "component" if is_component else "")))
                    marks = pytest.mark.xdist_group(cloud) if name in SAMPLE[cloud] else pytest.mark.slow
                    yield pytest.param(cloud, token, role, command, id="-".join((cloud, *name)), marks=marks)


@pytest.mark.upstream
@pytest.mark.parametrize(("cloud", "token", "role", "command"), [*_cases()])
def test_it_ends_with_a_working_cluster_or_a_remedy(cluster, token, role, command):
    name = {"control-plane": CONTROL_PLANE, "worker": WORKER}[role][cluster.cloud] if role else ""
    urns = [resource["urn"] for resource in cluster.state["deployment"]["resources"] if resource["type"] == token]
    COMMANDS[command](cluster, next(urn for urn in urns if urn.endswith(name)))

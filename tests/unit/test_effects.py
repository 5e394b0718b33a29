"""The table of effects has a row for every key of the spec, and an edit does what the key's row says."""

from pathlib import Path
from typing import get_args

import pytest

from clusterwright.changes.effects import TABLE
from clusterwright.changes.keys import general_key
from clusterwright.changes.rows import Effect, Row, Stored
from clusterwright.clouds.plan import make_plan
from clusterwright.spec import AwsCluster, MetalCluster, PowerVsCluster, SpecError, parse_spec
from clusterwright.spec.base import Model
from clusterwright_cli.validate import as_existing
from clusterwright_sandbox.metal.rack import mac_of
from tests.support.account import A
from tests.support.pod_roles import ACCEPTING, OWN_URL, ROLE, ROLES
from tests.support.specs import host_edit, merged, metal_spec, powervs_spec, spec


def models_in(annotation):
    """Yields each model that a value of this type can hold, and whether it is one entry of a map."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation, False
    is_map = getattr(annotation, "__origin__", None) is dict
    for argument in get_args(annotation):
        yield from ((model, is_map or is_entry) for model, is_entry in models_in(argument))


def keys_of(model, prefix=""):
    """Yields each key below a model as the table writes it, with its field and whether it holds more keys."""
    for field in model.model_fields.values():
        key, inner = general_key(prefix + field.alias), list(models_in(field.annotation))
        yield key, field, bool(inner)
        for child, is_entry in inner:
            if is_entry:
                yield general_key(f"{key}.NAME"), field, True
            yield from keys_of(child, f"{key}.NAME." if is_entry else f"{key}.")


KEYS = [found for cluster in (AwsCluster, PowerVsCluster, MetalCluster) for found in keys_of(cluster)]


def row_with_part(key):
    """Returns the row that names this key among its parts."""
    rows = (row for owner, row in TABLE.items() if key.startswith(f"{owner}."))
    return next((row for row in rows if key.rpartition(".")[2] in row.parts), None)


def test_every_key_of_the_spec_has_a_row():
    missing = {key for key, _, is_block in KEYS if not (is_block or key in TABLE or row_with_part(key))}
    assert not missing, "Add a row for each of these keys to changes/effects.py."


def test_every_row_is_of_a_key_of_the_spec():
    assert TABLE.keys() <= {key for key, _, _ in KEYS}
    assert {part for row in TABLE.values() for part in row.parts} <= {key.rpartition(".")[2] for key, _, _ in KEYS}


# No machine was ever recorded with the key and without the part.
AS_OLD_AS_THEIR_KEY = (
    "MACHINE.dataDisks.iops",
    "MACHINE.dataDisks.throughput",
    "kubernetes.mounts.readOnly",
    "kubernetes.mounts.component",
    "metal.hosts.NAME.bond.mode",
)


def test_a_part_of_a_recorded_value_has_no_default_of_its_own():
    """Such a default would change the recorded value of every existing machine, and so roll them all."""
    for key, field, _ in KEYS:
        if (row := row_with_part(key)) and row.effect is not Effect.IN_PLACE and key not in AS_OLD_AS_THEIR_KEY:
            assert field.is_required() or field.default is None, key


WAITING = {"kubernetes": {"waitForReady": True}}
AWS, POWERVS = spec(3, 1, **WAITING), powervs_spec(3, 1, **WAITING)
METAL = metal_spec([1, 2, 3], [4], **WAITING)
BY_ID = {"id": "first"}
BORROWING = merged(
    POWERVS,
    {"powervs": {"workspace": BY_ID, "network": BY_ID, "transitGateway": BY_ID, "vpc": BY_ID | {"subnetIds": ["a"]}}},
)
DOWNLOAD = {"url": "https://example.com/app.yaml", "sha256": "a" * 64}
INSTALLED = METAL | {
    "addons": {
        "shop": {"chart": "oci://example.com/shop:1.0.0"},
        "app": {"manifest": DOWNLOAD},
        "metrics-server": {},
        "metallb": {"addresses": ["192.0.2.208/28"]},
    }
}
RESTORE = {"backup": {"restore": {"snapshot": "latest"}}}
BORROWED_VPC = {"vpcId": "vpc-1", "privateSubnetIds": ["subnet-1"], "publicSubnetIds": ["subnet-2"]}

# The planner does not record these keys by itself, so only an edit of each can show that its row is true.
EDITS = {
    "kubernetes.version": (AWS, {"kubernetes": {"version": "1.34.4"}}),
    "kubernetes.cni": (AWS, {"kubernetes": {"cni": {"name": "calico", "version": "3.32.1"}}}),
    "addons.NAME": (AWS, {"addons": {"app": {"manifest": DOWNLOAD}}}),
    "addons.NAME.chart": (INSTALLED, {"addons": {"shop": {"chart": "oci://example.com/shop:1.0.1"}}}),
    "addons.NAME.manifest": (INSTALLED, {"addons": {"app": {"manifest": {"sha256": "b" * 64}}}}),
    "addons.NAME.namespace": (INSTALLED, {"addons": {"app": {"namespace": "other"}}}),
    "addons.NAME.values": (INSTALLED, {"addons": {"shop": {"values": {"a": 1}}}}),
    "addons.NAME.valuesFile": (INSTALLED, {"addons": {"shop": {"valuesFile": "bond.json"}}}),
    "addons.NAME.version": (INSTALLED, {"addons": {"metrics-server": {"version": "0.8.1"}}}),
    "addons.NAME.addresses": (INSTALLED, {"addons": {"metallb": {"addresses": ["192.0.2.224/28"]}}}),
    "addons.NAME.podSecurity": (INSTALLED, {"addons": {"shop": {"podSecurity": "privileged"}}}),
    "kubernetes.manifests": (AWS, {"kubernetes": {"manifests": [DOWNLOAD]}}),
    "backup": (merged(AWS, {"backup": False}), {"backup": True}),
    "backup.restore.snapshot": (AWS, RESTORE),
    "backup.restore.revision": (merged(AWS, RESTORE), {"backup": {"restore": {"revision": 2}}}),
    "GROUP.version": (AWS, {"pools": {"general": {"version": "1.34.2"}}}),
    "GROUP.replace": (AWS, {"pools": {"general": {"replace": {"general-0": 1}}}}),
    "aws.podRoles.NAME": (merged(AWS, {"aws": {"podIssuer": {}}}), {"aws": {"podRoles": {"uploads": ROLE}}}),
    **{
        f"aws.podRoles.NAME.{key}": (merged(AWS, ROLES), {"aws": {"podRoles": {"uploads": {key: "other"}}}})
        for key in ROLE
    },
    "aws.podIssuer": (AWS, ACCEPTING),
    "aws.podIssuer.url": (merged(AWS, ACCEPTING), {"aws": {"podIssuer": {"url": OWN_URL}}}),
    "aws.podIssuer.acceptOnly": (merged(AWS, ACCEPTING), {"aws": {"podIssuer": {"acceptOnly": False}}}),
    "aws.network": (AWS, {"aws": {"network": BORROWED_VPC}}),
    "aws.network.subnets": (
        AWS,
        {"aws": {"network": {"subnets": {A: {"private": "10.0.1.0/24", "public": "10.0.2.0/24"}}}}},
    ),
    "powervs.controllerApiKey": (POWERVS, {"powervs": {"controllerApiKey": {"secret": "key"}}}),
    "powervs.workspace": (POWERVS, {"powervs": {"workspace": BY_ID}}),
    "powervs.network": (POWERVS, {"powervs": {"network": BY_ID}}),
    "powervs.network.dhcp.dnsServer": (POWERVS, {"powervs": {"network": {"dhcp": {"dnsServer": "1.1.1.1"}}}}),
    "powervs.vpc": (POWERVS, {"powervs": {"vpc": BY_ID | {"subnetIds": ["a"]}}}),
    "powervs.transitGateway": (POWERVS, {"powervs": {"transitGateway": BY_ID}}),
    **{
        f"powervs.{block}.id": (BORROWING, {"powervs": {block: {"id": "second"}}})
        for block in ("workspace", "network", "vpc", "transitGateway")
    },
    "powervs.vpc.region": (POWERVS, {"powervs": {"vpc": {"region": "eu-de"}}}),
    "powervs.vpc.subnetIds": (BORROWING, {"powervs": {"vpc": {"subnetIds": ["b"]}}}),
    "metal.network.gateway": (METAL, {"metal": {"network": {"gateway": "192.0.2.3"}}}),
    "metal.network.dns": (METAL, {"metal": {"network": {"dns": ["192.0.2.3"]}}}),
    "metal.network.vlan": (METAL, {"metal": {"network": {"vlan": 7}}}),
    "metal.network.mtu": (METAL, {"metal": {"network": {"mtu": 9000}}}),
    "metal.hosts.NAME.bond": (METAL, {"metal": host_edit(4, bond={"macs": [mac_of(4), "52:54:00:07:01:01"]})}),
    "metal.hosts.NAME.networkData": (METAL, {"metal": host_edit(4, networkData="bond.json")}),
}
# Only the cloud knows whether these still mean the same object, so the plugin refuses them, and scenarios test that.
REFUSED_BY_THE_PLUGIN = {
    *(f"powervs.{block}.name" for block in ("workspace", "network", "vpc", "transitGateway")),
    *("aws.network.privateSubnetIds", "metal.ironic.url", "metal.hosts.NAME.bootMac"),
}


def plan_of(before, edit, project=Path()):
    existing = as_existing(make_plan(parse_spec(before), project))
    return make_plan(parse_spec(merged(before, edit)), project, existing)


def test_each_key_that_is_stored_elsewhere_is_tried():
    tried = {*EDITS, *REFUSED_BY_THE_PLUGIN, "backup.restore.from"}  # test_restore_plans.py has the last
    assert {key for key, row in TABLE.items() if row.stored is Stored.ELSEWHERE} == tried


@pytest.mark.parametrize("key", EDITS)
def test_an_edit_has_the_effect_that_its_row_gives(key, tmp_path):
    (tmp_path / "bond.json").write_text('{"links": [{"id": "bond0", "mtu": 1500}], "networks": [{"id": "a"}]}')
    effect = TABLE[key].effect
    if effect in (Effect.FIXED, Effect.FIXED_ONCE_INITIALISED):
        with pytest.raises(SpecError, match=rf"- {key}\S*: changes.* would rebuild the cluster"):
            plan_of(*EDITS[key], tmp_path)
    else:
        plan = plan_of(*EDITS[key], tmp_path)
        assert bool(plan.changes.rolled) == (effect is not Effect.REAPPLIED)
        assert len(plan.addons.edited) == {"kubernetes.version": 2}.get(key, effect is Effect.REAPPLIED)


@pytest.mark.parametrize(
    ("effect", "rolled"),
    [
        (Effect.IN_PLACE, []),
        (Effect.ROLLS_CONTROL_PLANES, ["control-plane-0", "control-plane-1", "control-plane-2"]),
        (Effect.ROLLS, ["control-plane-0", "control-plane-1", "control-plane-2", "general-0"]),
    ],
)
def test_the_row_alone_decides_what_rolls(monkeypatch, effect, rolled):
    key = "kubernetes.mirrors.packages"
    monkeypatch.setitem(TABLE, key, Row(effect, TABLE[key].preview))
    assert list(plan_of(AWS, {"kubernetes": {"mirrors": {"packages": "http://mirror"}}}).changes.rolled) == rolled

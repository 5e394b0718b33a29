"""A key with nothing after it, as when its last entry is commented out. The engine hands it over as a null."""

import pytest
from jsonschema import Draft202012Validator

from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.schema import stack_schema
from tests.support.specs import metal_spec, powervs_spec, spec

AWS, POWERVS, METAL = spec(workers=1), powervs_spec(), metal_spec()
BY_DHCP = metal_spec(metal={"network": None})
HOST = "metal.hosts.host-01"
SCHEMA = Draft202012Validator(stack_schema())


def emptied(cluster, path):
    key, _, rest = path.partition(".")
    return {**cluster, key: emptied(cluster.get(key, {}), rest) if rest else None}


def is_underlined(cluster):
    return not SCHEMA.is_valid({"config": {"clusterwright:cluster": cluster}})


def keys_of(cluster, *paths):
    return [pytest.param(cluster, path, id=path) for path in paths]


@pytest.mark.parametrize(
    ("cluster", "path"),
    [
        *keys_of(AWS, "api", "api.allowedCidrs", "api.internal", "protect", "pools", "pools.general", "teardown"),
        *keys_of(AWS, "aws.accountId", "aws.iam", "aws.iam.permissionsBoundary", "aws.network"),
        *keys_of(AWS, "machineDefaults.rootDisk.kmsKeyId", "machineDefaults.image", "machineDefaults.instanceProfile"),
        *keys_of(AWS, "pools.general.machine.image", "pools.general.machine.securityGroupIds"),
        *keys_of(AWS, "pools.general.zones", "pools.general.version", "pools.general.taints"),
        *keys_of(AWS, "pools.general.rollout.surge", "kubernetes.waitForReady", "kubernetes.manifests"),
        *keys_of(spec(api={"internal": True}), "api.allowedCidrs"),
        *keys_of(POWERVS, "api.allowedCidrs", "api.vip"),
        *keys_of(METAL, "metal.ironic.url", "metal.network.vlan", "metal.bmc.verifyTls", "metal.cleaning"),
        *keys_of(METAL, f"{HOST}.bmc", f"{HOST}.bmc.verifyTls", f"{HOST}.networkData", f"{HOST}.rootDevice"),
        *keys_of(METAL, *(f"{HOST}.rootDevice.{hint}" for hint in ("wwn", "serialNumber", "rotational"))),
    ],
)
def test_an_empty_key_that_could_drop_a_safeguard_is_refused(cluster, path):
    with pytest.raises(SpecError) as caught:
        parse_spec(emptied(cluster, path))
    (message,) = [problem.message for problem in caught.value.problems if problem.field == path]
    assert message.startswith("is empty")
    assert is_underlined(emptied(cluster, path))


@pytest.mark.parametrize(
    ("cluster", "path"),
    [
        *keys_of(spec(control_planes=0), "controlPlane"),
        *keys_of(POWERVS, "powervs.workspace", "powervs.transitGateway", "powervs.controllerApiKey"),
        *keys_of(POWERVS, "powervs.vpc.region", "machineDefaults.image.accessKey", "machineDefaults.image.secretKey"),
        *keys_of(METAL, "api.host", "machineDefaults.image.format"),
        *keys_of(BY_DHCP, "metal.network.cidr", "metal.network.gateway"),
        *keys_of(metal_spec(metal={"network": None, "hosts": {"host-01": {"address": None}}}), f"{HOST}.address"),
    ],
)
def test_a_harmless_empty_key_means_the_same_as_none(cluster, path):
    assert parse_spec(emptied(cluster, path)).model_dump() == parse_spec(cluster).model_dump()
    assert not is_underlined(emptied(cluster, path))


def test_an_empty_key_is_reported_beside_other_mistakes_with_a_remedy_that_keeps_the_api_closed():
    with pytest.raises(SpecError) as caught:
        parse_spec(emptied(spec(name="Not_a_name"), "api.allowedCidrs"))
    found = {problem.field: problem.message for problem in caught.value.problems}
    assert found.keys() == {"name", "api.allowedCidrs"}
    assert "[0.0.0.0/0]" in found["api.allowedCidrs"]
    assert "remove" not in found["api.allowedCidrs"]

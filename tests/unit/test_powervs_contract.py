"""What mypy cannot check about the PowerVS contract: keys that are named in strings, and types that repeat others."""

from typing import get_type_hints

import pytest

from clusterwright.powervs import marks
from clusterwright.powervs.contract import RESOURCE_TYPES
from clusterwright.powervs.contract.objects import ObjectInputs
from clusterwright_provider.base.run import Run
from clusterwright_provider.powervs.backend import PowerVsBackend
from clusterwright_provider.powervs.kinds import RESOURCES
from clusterwright_provider.powervs.kinds.base import HOME_INPUTS

every_kind = pytest.mark.parametrize("kind", RESOURCES.values(), ids=RESOURCES)


@every_kind
def test_each_input_of_a_kind_is_fixed_born_with_or_mutable(kind):
    own_inputs = kind.contract.inputs.__annotations__.keys() - ObjectInputs.__annotations__.keys()
    assert sorted([*kind.fixed, *kind.born_with, *kind.mutable]) == sorted(own_inputs)


@every_kind
def test_the_program_and_the_plugin_use_the_same_contract_for_a_kind(kind):
    assert marks.BY_NAME[kind.name].contract is kind.contract


def test_each_home_is_an_input_of_some_kind():
    assert set(HOME_INPUTS) <= {key for kind in RESOURCES.values() for key in kind.contract.inputs.__annotations__}


@pytest.mark.parametrize("contract", RESOURCE_TYPES, ids=lambda contract: contract.name)
def test_the_outputs_repeat_every_input(contract):
    assert get_type_hints(contract.inputs).items() <= get_type_hints(contract.outputs).items()


def test_the_backend_has_a_resource_for_each_type():
    assert {resource.contract for resource in PowerVsBackend().resources(Run())} == set(RESOURCE_TYPES)

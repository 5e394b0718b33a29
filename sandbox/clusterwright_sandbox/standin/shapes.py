"""Converts between Pulumi's properties and Terraform's attributes. Names and shapes come from the SDK's classes."""

import importlib
import json
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pulumi import _types

from clusterwright_provider.base.unknown import UNKNOWN

_SINGLE_BLOCK, _SET_BLOCK = 1, 3


@dataclass(frozen=True)
class Field:
    name: str  # the property's name in Pulumi
    inner: "Shape | None" = None  # the nested shape, if the field is an object or a list of objects
    is_list: bool = False  # whether it is a list or set in Terraform
    is_set: bool = False
    flattened: bool = False  # a list of at most one item in Terraform, which Pulumi shows as the item itself
    is_block: bool = False
    computed: bool = False
    sensitive: bool = False
    number_as_text: bool = False  # a number in Pulumi, which Terraform stores as a string so that it can be unset


Shape = dict[str, Field]  # keyed by the Terraform attribute name


def resource_shape(token: str, block: Any) -> Shape:
    _, module, class_name = token.split(":")
    cls = getattr(importlib.import_module(f"pulumi_aws.{module.partition('/')[0]}"), class_name)
    return block_shape(block, _types.resource_types(cls))


def block_shape(block: Any, sdk_types: Mapping[str, Any]) -> Shape:
    shape = {}
    for attribute in block.attributes:
        facts = {"computed": attribute.computed, "sensitive": attribute.sensitive}
        shape[attribute.name] = _attribute(attribute.name, json.loads(attribute.type), sdk_types, **facts)
    for nested in block.block_types:
        name, is_sdk_list, inner_types = _in_sdk(nested.type_name, sdk_types)
        is_list = nested.nesting != _SINGLE_BLOCK
        inner = block_shape(nested.block, inner_types)
        shape[nested.type_name] = Field(
            name, inner, is_list, nested.nesting == _SET_BLOCK, is_list and not is_sdk_list, True
        )
    return shape


def _attribute(terraform_name: str, kind: Any, sdk_types: Mapping[str, Any], **facts: bool) -> Field:
    name, is_sdk_list, inner_types = _in_sdk(terraform_name, sdk_types)
    is_list = kind[0] in ("list", "set")
    element = kind[1] if is_list else kind
    inner = (
        {key: _attribute(key, of, inner_types) for key, of in element[1].items()} if element[0] == "object" else None
    )
    facts["number_as_text"] = kind == "string" and sdk_types.get(name) is int
    return Field(name, inner, is_list, kind[0] == "set", is_list and not is_sdk_list, **facts)


def _in_sdk(terraform_name: str, sdk_types: Mapping[str, Any]) -> tuple[str, bool, Mapping[str, Any]]:
    first, *rest = terraform_name.split("_")
    camel = first + "".join(word.capitalize() for word in rest)
    name = next((n for n in (camel, f"{camel}s", f"{camel}es", f"{camel[:-1]}ies") if n in sdk_types), camel)
    if name not in sdk_types:
        return name, True, {}
    of = sdk_types[name]
    is_list = typing.get_origin(of) in (list, Sequence)
    element = typing.get_args(of)[0] if is_list else of
    return name, is_list, _types.output_type_types(element) if _types.is_output_type(element) else {}


def to_terraform(shape: Shape, properties: Mapping[str, Any]) -> dict[str, Any]:
    def convert(field: Field) -> Any:
        value = properties.get(field.name)
        if value is None:
            return [] if field.is_block and field.is_list else None
        if value == UNKNOWN or not (field.inner or field.flattened):
            return str(value) if field.number_as_text else value
        items = value if field.is_list and not field.flattened else [value]
        items = [to_terraform(field.inner, item) if field.inner and item != UNKNOWN else item for item in items]
        return items if field.is_list else items[0]

    return {name: convert(field) for name, field in shape.items()}


def to_pulumi(shape: Shape, attributes: Mapping[str, Any]) -> dict[str, Any]:
    def convert(field: Field, value: Any) -> Any:
        if value is None or value == UNKNOWN:
            return value
        if field.number_as_text:
            return int(value) if value else None
        items = value if field.is_list else [value]
        items = [to_pulumi(field.inner, item) if field.inner and isinstance(item, dict) else item for item in items]
        return items if field.is_list and not field.flattened else next(iter(items), None)

    converted = {field.name: convert(field, attributes.get(name)) for name, field in shape.items()}
    return {name: value for name, value in converted.items() if value is not None}


def proposed_state(shape: Shape, prior: Mapping[str, Any], config: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the state that Terraform core would propose: the configuration, plus the prior computed values."""

    def propose(name: str, field: Field) -> Any:
        wanted, before = config[name], prior.get(name)
        if wanted is None:
            return before if field.computed else None
        if field.is_block and field.inner and isinstance(wanted, list) and not field.is_set:
            earlier = before or []
            return [
                proposed_state(field.inner, earlier[i] if i < len(earlier) else {}, item)
                for i, item in enumerate(wanted)
            ]
        return wanted

    return {name: propose(name, field) for name, field in shape.items()}

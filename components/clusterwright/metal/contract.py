"""The types of the plugin's resources for bare metal."""

from typing import Any

from clusterwright.contract.base import FunctionType, ResourceType

RESOURCE_TYPES: tuple[ResourceType[Any, Any, Any], ...] = ()
FUNCTION_TYPES: tuple[FunctionType[Any, Any], ...] = ()

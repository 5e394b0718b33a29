"""The types of the plugin's resources for PowerVS."""

from typing import Any

from clusterwright.contract.base import ResourceType

RESOURCE_TYPES: tuple[ResourceType[Any, Any, Any], ...] = ()

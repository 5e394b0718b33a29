"""What IBM's own replies look like. A proxy, a captive portal or a wrong endpoint can answer in IBM's place.

Believing such a reply would be dangerous: `{}` would say that a workspace is empty.

A shape is a type, an object of shapes, or a list of one shape. A tuple stands for a list that is never empty, and a key
that ends in `?` may be absent. Shapes name only the fields that we read.
"""

from typing import Any

Item = dict[str, Any]  # a JSON object that IBM sends or receives
Shape = Any


class WrongShape(Exception):
    pass


_ID: Shape = {"id": str}
_PAGE: Shape = {"next?": {"href": str}, "next_url?": str}

_WORKSPACE = {"guid": str, "name": str, "crn": str, "state": str, "region_id": str, "last_operation?": dict}
_GATEWAY = _ID | {"name": str, "status": str, "location": str, "global": bool, "resource_group?": _ID}
_CONNECTION = _ID | {"status": str, "network_type": str, "name?": str, "network_id?": str}

_IN_VPC_API = _ID | {"name": str, "crn": str, "resource_group?": _ID}
_VPC = _IN_VPC_API | {"status": str, "default_security_group": _ID}
_SUBNET = _IN_VPC_API | {"status": str, "vpc": _ID, "zone": {"name": str}}
_RULE = _ID | {"direction": str, "name?": str, "remote?": dict}
_GROUP = _IN_VPC_API | {"vpc": _ID, "rules": [_RULE], "targets?": [_ID]}
_BALANCER = _IN_VPC_API | {"provisioning_status": str, "subnets": [_ID]}
_MEMBER = _ID | {"port": int, "target": dict}

_MACHINE = {"pvmInstanceID": str, "serverName?": str, "status?": str, "fault?": dict, "networks?": [dict]}
_NETWORK = {"networkID": str, "name": str}
_DHCP_SERVER = _ID | {"status": str, "network?": {"id?": str, "name?": str}}
_IMAGE = {"imageID": str, "name": str, "state": str, "specifications?": dict}
_JOB = _ID | {"status": {"state": str}, "operation": _ID}
_SSH_KEY = _ID | {"name": str}
_PLACEMENT_GROUP = _ID | {"name": str, "members": [str], "crn?": str}

# The shape of each successful reply, by the name of the SDK's method, or for PowerVS by HTTP method and path.
_SUCCESSES: dict[str, Shape] = {
    "log in": {"access_token": str},
    "list_resource_groups": {"resources": [_ID | {"name": str}]},
    "list_resource_instances": _PAGE | {"resources": [_WORKSPACE]},
    "get_resource_instance": _WORKSPACE,
    "create_resource_instance": _WORKSPACE,
    "list_tags": {"items": [{"name": str}]},
    "attach_tag": {"results": [{"resource_id": str}]},
    "search": {"items": [{"crn": str}], "search_cursor?": str},
    "list_transit_gateways": _PAGE | {"transit_gateways": [_GATEWAY]},
    "get_transit_gateway": _GATEWAY,
    "create_transit_gateway": _GATEWAY,
    "list_connections": _PAGE | {"connections": [_CONNECTION | {"transit_gateway": _ID}]},
    "get_transit_gateway_connection": _CONNECTION,
    "create_transit_gateway_connection": _CONNECTION,
    "list_vpcs": _PAGE | {"vpcs": [_VPC]},
    "get_vpc": _VPC,
    "create_vpc": _VPC,
    "list_vpc_address_prefixes": _PAGE | {"address_prefixes": [{"cidr": str}]},
    "create_vpc_address_prefix": _ID,
    "list_subnets": _PAGE | {"subnets": [_SUBNET]},
    "get_subnet": _SUBNET,
    "create_subnet": _SUBNET,
    "list_subnet_reserved_ips": _PAGE | {"reserved_ips": [{"target?": _ID | {"resource_type": str}}]},
    "list_security_groups": _PAGE | {"security_groups": [_GROUP]},
    "get_security_group": _GROUP,
    "create_security_group": _GROUP,
    "create_security_group_rule": _ID,
    "list_load_balancers": _PAGE | {"load_balancers": [_BALANCER]},
    "get_load_balancer": _BALANCER | {"hostname": str, "pools": [_ID | {"name": str}]},
    "create_load_balancer": _BALANCER,
    "list_load_balancer_pool_members": {"members": [_MEMBER]},
    "replace_load_balancer_pool_members": {"members": [_ID]},
    "create_load_balancer_pool_member": _ID,
    "GET /v1/datacenters/{}": {"capabilities": dict, "capabilitiesDetails?": {"supportedSystems?": dict}},
    "GET /v1/workspaces/{}": {"details": {"powerEdgeRouter?": dict}},
    "GET ~/pvm-instances": {"pvmInstances": [_MACHINE]},
    "GET ~/pvm-instances/{}": _MACHINE,
    "POST ~/pvm-instances": (_MACHINE,),
    "GET ~/networks": {"networks": [_NETWORK]},
    "GET ~/networks/{}": _NETWORK,
    "GET /v1/networks/{}/network-interfaces": {"interfaces": [_ID | {"instance?": dict}]},
    "GET ~/services/dhcp": [_DHCP_SERVER],
    "GET ~/services/dhcp/{}": _DHCP_SERVER | {"leases?": [{"instanceIP": str, "instanceMacAddress": str}]},
    "POST ~/services/dhcp": _DHCP_SERVER,
    "GET ~/images": {"images": [_IMAGE]},
    "GET ~/stock-images": {"images": [_IMAGE]},
    "GET ~/images/{}": _IMAGE,
    "POST ~/cos-images": _ID,
    "GET ~/jobs": {"jobs": [_JOB]},
    "GET ~/jobs/{}": _JOB,
    "GET /v1/ssh-keys": {"sshKeys": [_SSH_KEY]},
    "GET /v1/ssh-keys/{}": _SSH_KEY,
    "POST /v1/ssh-keys": _SSH_KEY,
    "GET /pcloud/v1/tenants/{}/sshkeys": {"sshKeys": [{"name": str}]},
    "GET ~/volumes": {"volumes": [{"volumeID": str}]},
    "GET ~/snapshots": {"snapshots": [{"snapshotID": str}]},
    "GET ~/placement-groups": {"placementGroups": [_PLACEMENT_GROUP]},
    "GET ~/placement-groups/{}": _PLACEMENT_GROUP,
    "POST ~/placement-groups": _PLACEMENT_GROUP,
    "POST ~/placement-groups/{}/members": _PLACEMENT_GROUP,
    "GET ~/shared-processor-pools": {"sharedProcessorPools": [_ID]},
}

_LISTED_ERRORS = {"errors": ({"code": str, "message": str},)}
# The shape of each service's errors, by the SERVICE in its variable IBMCLOUD_SERVICE_API_ENDPOINT.
_ERRORS: dict[str, Shape] = {
    "IAM": {"errorCode": str},
    "PI": {"description": str},
    "IS_NG": _LISTED_ERRORS,
    "TG": _LISTED_ERRORS,
    "RESOURCE_CONTROLLER": {"message": str, "status_code": int},
    "RESOURCE_MANAGEMENT": _LISTED_ERRORS,
    "GT": _LISTED_ERRORS,
    "GS": _LISTED_ERRORS,
}


def checked(call: str, body: object) -> Any:
    """Returns the body of a successful call, or raises WrongShape."""
    if call.lower().startswith("delete"):  # A later read confirms a delete, so its body may be empty.
        return {} if body is None else _conformed(body, dict, "the body")
    if body is None:
        raise WrongShape("the body is empty")
    return _conformed(body, _SUCCESSES[call], "the body")


def is_own_error(service: str, body: object) -> bool:
    try:
        _conformed(body, _ERRORS[service], "the body")
    except WrongShape:
        return False
    return True


def _conformed(value: Any, shape: Shape, where: str) -> Any:
    """Returns the value, or raises WrongShape. IBM's servers write an empty list as null, which becomes `[]` here."""
    if isinstance(shape, list | tuple):
        items = [] if value is None else _conformed(value, list, where)
        if isinstance(shape, tuple) and not items:
            raise WrongShape(f"{where} is empty")
        return [_conformed(item, shape[0], f"an item of {where}") for item in items]
    if isinstance(shape, dict):
        fields = dict(_conformed(value, dict, where))
        for key, inner in shape.items():
            name = key.removesuffix("?")
            if name != key and fields.get(name) is None:
                fields.pop(name, None)
            elif name in fields:
                fields[name] = _conformed(fields[name], inner, f"`{name}`")
            else:
                raise WrongShape(f"{where} has no `{name}`")
        return fields
    if not isinstance(value, shape):
        raise WrongShape(f"{where} is not of the type that IBM sends")
    return value

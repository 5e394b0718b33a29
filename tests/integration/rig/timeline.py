"""What happened to a cluster, in order, from the logs of the cloud, the API server and etcd.

Nothing here comes from the product's own messages or state.
"""

import time
from datetime import datetime

from tests.integration.rig.api_server import RIG_USER


def events_since(start, account, api, machines):
    """Sentences such as "general-0#1 is cordoned". `start` is a time on the wall clock."""
    machines.running()  # so that it knows the newest ones
    by_node = {machine.node: machine for machine in machines.known.values()}
    events = [*_in_the_cloud(account, machines), *_in_the_api(start, api, by_node), *_in_etcd(machines.etcd, by_node)]
    return [text for moment, text in sorted(events) if moment >= start]


def _in_the_cloud(account, machines):
    offset = time.time() - time.monotonic()  # the simulator logs monotonic time
    by_node, by_address = {machine.node: machine for machine in machines.known.values()}, {}
    for call in (call for call in account.writes() if call["status"] < 300):
        moment, given = call["time"] + offset, call["parameters"]
        match call["operation"]:
            case "CreateMachine" if given["serverName"] in by_node:
                machine = by_node[given["serverName"]]
                by_address[machine.address] = machine  # it may have the address of one that is gone
                yield moment, f"{machine} is created"
            case "DeleteMachine":
                yield moment, f"{machines.known.get(given['key'], given['key'])} is terminated"
            case "CreateMember":
                yield moment, f"{by_address[given['target']['address']]} joins a balancer"
            case "DeleteMember":
                yield moment, f"{by_address[given['member'].partition('@')[2]]} leaves a balancer"
            case "AttachTags":  # a guard's receipt
                pass
            case operation:
                yield moment, f"the cloud is called: {operation}"


def _in_the_api(start, api, by_node):
    for entry in api.writes():
        moment = datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp()
        describe = _done_by_a_machine if entry["user"]["username"] == RIG_USER else _done_by_the_product
        if moment >= start and (text := describe(entry, by_node)):
            yield moment, text


def _done_by_a_machine(entry, by_node):
    target = entry["objectRef"]
    if target.get("subresource") != "status":
        return None
    if target["resource"] == "nodes":
        return f"{by_node[target['name']]} is Ready"
    if target["name"].startswith("kube-apiserver-"):
        return f"{by_node[target['name'].removeprefix('kube-apiserver-')]} serves the API"
    return None


def _done_by_the_product(entry, by_node):
    target = entry["objectRef"]
    name = target.get("name", "")
    match entry["verb"], target["resource"], target.get("subresource"):
        case "patch", "nodes", None if "spec" in entry["requestObject"]:
            cordons = entry["requestObject"]["spec"]["unschedulable"]
            return f"{by_node[name]} is {'cordoned' if cordons else 'uncordoned'}"
        case "create", "pods", "eviction" if name.startswith("web-"):
            return f"{by_node[name.removeprefix('web-')]} has its pod evicted"
        case "delete", "nodes", None:
            return f"{by_node[name]} has its Node deleted"
        case verb, resource, _:
            return f"{resource}/{name} is {'deleted' if verb == 'delete' else 'written'}"


def _in_etcd(etcd, by_node):
    yield from ((moment, f"{by_node[node]} votes in etcd") for node, moment in etcd.promotions.items())
    yield from ((moment, f"{by_node[node]} leaves etcd") for node, moment in etcd.removals().items())

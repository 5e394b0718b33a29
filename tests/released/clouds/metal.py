"""Records and replays Ironic calls. A replay really inspects, erases and deploys the sandbox's hosts."""

import json

from tests.released.clouds.base import DUMMY_PAYLOAD, Cloud, NotYet
from tests.support.project import wait_until
from tests.support.site import Site

_BUSY = ("reservation", "target_provision_state", "target_power_state")


class Metal(Cloud):
    account_type = Site

    @classmethod
    def describe(cls, exchange):
        """The release chooses the id of each node itself, so no read is needed and no reply is kept."""
        if exchange.request.method == "GET":
            return None
        body = json.loads(exchange.body or "null")
        if isinstance(body, dict) and "configdrive" in body:
            body["configdrive"]["user_data"] = DUMMY_PAYLOAD
        return {"request": f"{exchange.request.method} {exchange.request.path}", "body": body}, None, True

    def send(self, call):
        method, path = call["request"].split()
        path = path.removeprefix("/v1/")
        if path.startswith("nodes/") and self._is_busy(path.split("/")[1]):
            raise NotYet("the node is busy")
        return self.account.ask(method, path, call["body"])

    def settle(self):
        for host in self.of_type("MetalHost"):
            wait_until(lambda node=host["outputs"]["nodeId"]: not self._is_busy(node))

    def _is_busy(self, node_id):
        node = self.account.ask("GET", f"nodes/{node_id}")
        assert not (node["last_error"] or node["provision_state"].endswith("failed")), node
        return any(map(node.get, _BUSY))

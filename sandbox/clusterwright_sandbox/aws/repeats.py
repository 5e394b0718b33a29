"""Idempotent calls: AWS answers a repeat with the first reply, whereas moto would carry out the call twice."""

import json
import re

from werkzeug.wrappers import Response

from clusterwright_sandbox.aws.call import Call, Refusal
from clusterwright_sandbox.aws.inventory import inventory

# These calls take no client token, but AWS answers an identical repeat with the object that already exists.
_BY_CONTENT = {
    "CreateLoadBalancer": "LoadBalancerArn",
    "CreateTargetGroup": "TargetGroupArn",
    "CreateListener": "ListenerArn",
}


class Repeats:
    def __init__(self) -> None:
        self._replies: dict[tuple[str, ...], tuple[Call, bytes]] = {}

    def earlier_reply(self, call: Call) -> Response | None:
        if (key := _key(call)) is None or key not in self._replies:
            return None
        first, body = self._replies[key]
        if first.parameters != call.parameters:
            raise Refusal("IdempotentParameterMismatch", "The client token was already used with other arguments")
        if call.service == "elbv2":
            arn = re.findall(f"<{_BY_CONTENT[call.operation]}>([^<]*)<", body.decode())[0]
            if not any(arn in ids for ids in inventory().values()):
                return None
        return Response(body, content_type="text/xml")

    def remember(self, call: Call, response: Response) -> None:
        if key := _key(call):
            self._replies[key] = call, response.get_data()


def _key(call: Call) -> tuple[str, ...] | None:
    if call.service == "ec2" and call.get("ClientToken"):
        return call.account, call.region, call.operation, call.get("ClientToken")
    if call.service == "elbv2" and call.operation in _BY_CONTENT:
        return call.account, call.region, json.dumps(call.parameters, sort_keys=True)
    return None

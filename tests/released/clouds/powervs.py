"""Records and replays IBM Cloud calls.

The name fingerprint is duplicated here, so that a change to the product cannot alter it.
"""

import base64
import hashlib
import json
from urllib.parse import urlencode

from clusterwright.layout.names import ID_ALPHABET
from tests.released.clouds.base import DUMMY_PAYLOAD, Cloud, NotYet
from tests.released.ids import leaves
from tests.support.ibm_account import IbmAccount, IbmError

_STATUSES = ("/state", "/status", "/provisioning_status", "/status/state", "/details/powerEdgeRouter/state")
_READY = ("active", "available", "attached", "completed")
# An object's name ends in a fingerprint of these inputs. Kinds whose fingerprint includes no id are omitted.
_FINGERPRINTED = {
    "PowerVsWorkspace": "resourceGroupId",
    "PowerVsVpc": "resourceGroupId",
    "PowerVsSubnet": "resourceGroupId vpcId zone cidr",
    "PowerVsSecurityGroup": "resourceGroupId vpcId",
    "PowerVsTransitGateway": "resourceGroupId location global",
    "PowerVsConnection": "networkType networkCrn",
    "PowerVsBalancer": "resourceGroupId subnetIds securityGroupId public port",
    "PowerVsMachine": "image networkId type processors processorType memoryGiB storageTier settings",
}


class PowerVs(Cloud):
    account_type = IbmAccount

    @classmethod
    def describe(cls, exchange):
        request = exchange.request
        if request.path.startswith(("/iam/", "/search/")):
            return None
        query = urlencode({key: value for key, value in request.args.items() if key != "version"})
        call = {"request": f"{request.method} {request.path}{query and '?'}{query}"}
        if "CRN" in request.headers:
            call["headers"] = {"CRN": request.headers["CRN"]}
        if exchange.body:
            call["body"] = json.loads(exchange.body)
            if "userData" in call["body"]:
                call["body"]["userData"] = base64.b64encode(DUMMY_PAYLOAD.encode()).decode()
        reply = json.loads(exchange.reply or "null")
        # Where the release saw that an object had become ready, a replay waits for the same.
        ready = {path: text for path, text in leaves(reply).items() if path in _STATUSES and text.lower() in _READY}
        return call | ({"until": ready} if ready and cls.is_read(call) else {}), reply, not cls.is_read(call)

    def derive_ids(self, call):
        body = call.get("body", {})
        name = body.get("name") or body.get("serverName")
        for kind, keys in _FINGERPRINTED.items():
            for resource in self.of_type(kind):
                if resource["outputs"]["name"] == name:
                    assert name.endswith(_fingerprint(resource, keys)), f"The release made {name} from other inputs"
                    self.ids[name] = name[:-3] + _fingerprint(self.ids.translate_resource(resource), keys)

    def send(self, call):
        tags = call["request"].endswith("/tags/attach")  # IBM refuses to tag an object until it has indexed it.
        try:
            reply = self.account.ask(*call["request"].split(), call.get("body"), **call.get("headers", {}))
        except IbmError as error:
            if str(error).startswith("403 " if tags else "409 "):
                raise NotYet(error) from None
            raise
        if tags and any(result["is_error"] for result in reply["results"]):
            raise NotYet(reply)
        return reply


def _fingerprint(resource, keys):
    values = [resource["outputs"][key] for key in keys.split()]
    number = int.from_bytes(hashlib.sha256(json.dumps(values, sort_keys=True).encode()).digest())
    return "".join(ID_ALPHABET[number >> shift & 31] for shift in (10, 5, 0))

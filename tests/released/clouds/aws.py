"""Records and replays AWS calls. The digests are duplicated here, so that a change to the product cannot alter them."""

import hashlib
import json
import re
from urllib.parse import parse_qsl, urlencode
from xml.etree import ElementTree

import requests
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.released.clouds.base import Cloud
from tests.support.account import Account

_FROM_STATE = "(the state has it)"


class Aws(Cloud):
    account_type = Account

    @classmethod
    def describe(cls, exchange):
        headers = exchange.request.headers
        service = re.search(r"/([^/]+)/aws4_request", headers["Authorization"])[1]
        if target := headers.get("X-Amz-Target"):
            call = {"service": service, "target": target, "parameters": json.loads(exchange.body)}
            if "SecretString" in call["parameters"]:
                call["parameters"]["SecretString"] = _FROM_STATE
        else:
            call = {"service": service, "parameters": dict(parse_qsl(exchange.body, keep_blank_values=True))}
        return call, _parsed(call, exchange.reply), not cls.is_read(call)

    @staticmethod
    def is_read(call):
        operation = call["target"].rpartition(".")[2] if "target" in call else call["parameters"]["Action"]
        return operation.startswith(("Describe", "List", "Get"))

    def derive_ids(self, call):
        """Recomputes receipts for the new ids.

        A receipt is a digest of an object's id, and a page of receipts is named after a digest of its content.
        """
        if not call.get("target", "").endswith(".PutParameter"):
            return
        page = call["parameters"]
        keys = {receipt_for(key): key for guard in self.of_type("Guard") for key in guard["inputs"]["members"].values()}
        receipts = sorted(receipt_for(self.ids.translate(keys[receipt])) for receipt in page["Value"].split())
        self.ids[page["Value"]] = " ".join(receipts)
        self.ids[page["Name"].rpartition("/")[2]] = _digest(json.dumps([receipts, page["Tags"]]), 16)

    def send(self, call):
        parameters = call["parameters"]
        if parameters.get("SecretString") == _FROM_STATE:
            parameters = parameters | {"SecretString": self._payload(parameters["SecretId"])}
        if "target" in call:
            headers = {"X-Amz-Target": call["target"], "Content-Type": "application/x-amz-json-1.1"}
            body = json.dumps(parameters)
        else:
            headers, body = {"Content-Type": "application/x-www-form-urlencoded"}, urlencode(parameters)
        request = AWSRequest("POST", self.account.urls[0], headers, body)
        # Sign with a separate access key, so that the release's calls are not checked against the current IAM policies.
        login = Credentials("RELEASE", "secret")
        SigV4Auth(login, call["service"], self.account.environment["AWS_REGION"]).add_auth(request)
        with requests.Session() as http:
            http.trust_env = False
            reply = http.post(request.url, body, headers=dict(request.headers), timeout=120)
        assert reply.ok, f"The sandbox refuses {call}: {reply.text}"
        return _parsed(call, reply.text)

    def _payload(self, arn):
        versions = [version["inputs"] for version in self.of_type("SecretVersion")]
        (inputs,) = [inputs for inputs in versions if self.ids.translate(inputs["secretId"]) == arn]
        return json.loads(inputs["secretString"]["plaintext"])


def receipt_for(key):
    return _digest(key, 12)


def _digest(text, length):
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _parsed(call, reply):
    return json.loads(reply or "{}") if "target" in call else _plain(ElementTree.fromstring(reply))


def _plain(element):
    names = [child.tag.rpartition("}")[2] for child in element]
    if not names:
        return element.text
    children = [*map(_plain, element)]
    return children if set(names) <= {"item", "member"} else dict(zip(names, children, strict=True))

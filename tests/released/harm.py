"""Distinguishes harm to a released cluster from the changes that an upgrade is meant to make."""

import json
import re

import yaml

from tests.released.clouds.aws import receipt_for

# These resources of our plugin represent cloud objects. The plugin's other resources exist only in state.
_IN_A_CLOUD = re.compile(
    "MetalHost|PowerVs(Workspace|Vpc|Subnet|SecurityGroup|SshKey|DhcpServer|Image|TransitGateway|Connection"
    "|Balancer|BalancerMembers|ServiceRules|PlacementGroup|Machine)"
)
# A boot payload holds the cluster's keys, so on AWS it is deleted once its machine does not need it any more.
_PAYLOADS = (
    "aws:secretsmanager/secret:Secret",
    "aws:secretsmanager/secretVersion:SecretVersion",
    "clusterwright:aws:BootPayload",
)
_HARMLESS_WRITES = {
    # Payloads, receipts, and a fix to what the machines' roles allow.
    "aws": ("DeleteSecret", "UpdateSecretVersionStage", "PutParameter", "DeleteParameters", "PutRolePolicy"),
    "powervs": (),
    "metal": ("UpdateNode",),  # a node's mark may gain keys
}


def harm_in_preview(project):
    """Runs a preview, and returns its errors and any steps that an upgrade must not take."""
    text = project.preview("--json", fails=None)
    preview, _ = json.JSONDecoder().raw_decode(text, text.index("{\n"))
    errors = [note["message"] for note in preview.get("diagnostics", ()) if note["severity"] == "error"]
    assert errors or not project.runs[-1].process.returncode, text
    return errors + [
        f"{step['op']} {_short(step['urn'])} {step.get('diffReasons', [])}"
        for step in preview.get("steps", ())
        if step["op"] not in _harmless_operations(_type_of(step["urn"])) or _rebuilds_a_host(step)
    ]


def harmful_writes(cloud, account, since):
    writes = [call for call in account.writes(since) if not _is_payload_receipt(call)]
    return [call for call in writes if call["operation"] not in _HARMLESS_WRITES[cloud]]


def _is_payload_receipt(call):
    """Returns whether the call only adds the `payload-for` tag to an instance.

    A payload proves that its instance was recorded in state. After the payload is deleted, this tag is the proof.
    """
    given = {key: value for key, value in call["parameters"].items() if key not in ("Action", "Version")}
    instance = given.get("ResourceId.1")
    receipt = {"ResourceId.1": instance, "Tag.1.Key": "clusterwright/payload-for", "Tag.1.Value": instance}
    return call["operation"] == "CreateTags" and given == receipt


def _harmless_operations(token):
    package, _, kind = token.split(":")
    if token in _PAYLOADS:
        return ("same", "delete")
    if token in ("pulumi:pulumi:Stack", "pulumi:providers:aws", "aws:iam/rolePolicy:RolePolicy") or kind == "MetalHost":
        return ("same", "update")
    if package == "clusterwright-provider" and not _IN_A_CLOUD.fullmatch(kind):
        return ("same", "create", "update")
    return ("same",)


def _rebuilds_a_host(step):
    """Returns whether the step erases and rewrites a host. Pulumi shows that as an update, never as a replacement."""
    return _type_of(step["urn"]).endswith(":MetalHost") and "deployment" in step.get("diffReasons", ())


def _type_of(urn):
    return urn.split("::")[2].rpartition("$")[2]


def _short(urn):
    return f"{_type_of(urn)}::{urn.split('::', 3)[3]}"


def lasting_facts(cloud, account, project):
    """Returns everything that an upgrade must not change. An upgrade may add keys, so compare results with `lost`."""
    resources = project.state("--show-secrets")["deployment"]["resources"]
    outputs = project.outputs()
    (cluster,) = yaml.safe_load(outputs["kubeconfig"])["clusters"]  # the admin's own certificate may be renewed
    facts = {
        "outputs": {key: outputs[key] for key in ("clusterId", "endpoint", "network", "machines")},
        "authority": cluster["cluster"],
        "keys": [r["outputs"]["files"] for r in resources if r["type"].endswith(":Pki")],
        "ids": {_short(r["urn"]): r.get("id") for r in resources if r["type"] not in _PAYLOADS},
        "inventory": sorted(item for item in account.inventory().items() if item[0] not in ("secret", "parameter")),
        "running": sorted((m.id, m.name, m.address, m.user_data) for m in account.wanted().machines),
    }
    if cloud == "aws":
        pages = account.ssm.get_paginator("get_parameters_by_path").paginate(Path="/clusterwright", Recursive=True)
        receipts = {receipt for page in pages.search("Parameters[].Value") for receipt in page.split()}
        payloads = {receipt_for(r["id"]) for r in resources if r["type"] in _PAYLOADS and "id" in r}
        facts["receipts"] = dict.fromkeys(receipts - payloads, True)
    if cloud == "metal":
        nodes = account.ask("GET", "nodes/detail")["nodes"]
        kept = ("uuid", "instance_uuid", "provision_state", "power_state", "extra", "instance_info")
        facts["nodes"] = {node["name"]: {key: node[key] for key in kept} for node in nodes}
        facts["hosts"] = account.hosts()
    return facts


def lost(before, after, path=""):
    """Describes each value of `before` that is changed or missing in `after`. New keys in a map are allowed."""
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            loss
            for key, value in before.items()
            for loss in (lost(value, after[key], f"{path}/{key}") if key in after else [f"{path}/{key} is gone"])
        ]
    return [] if before == after else [f"{path} was {before!r:.500}, and is {after!r:.500}"]

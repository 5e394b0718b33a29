"""Machines in a captured cluster never boot, so a fake API reports their nodes as Ready."""

import json


def report_ready(api, project, resources):
    """Makes the FakeApi `api` report every node as Ready. `resources` come from the state, with secrets decrypted."""
    (files,) = [json.loads(r["outputs"]["files"]["plaintext"]) for r in resources if r["type"].endswith(":Pki")]
    (machines,) = [r["outputs"]["machines"] for r in resources if r["type"] == "pulumi:pulumi:Stack"]
    api.authority = files["ca.crt"], files["ca.key"]
    api.nodes = {machine["node"]: True for machine in machines.values()}
    project.environment |= api.environment

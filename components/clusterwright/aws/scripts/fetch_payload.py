"""Runs on the machine: fetches its cloud-config from Secrets Manager, deletes it there, and applies it.

Stock Ubuntu has no AWS client, so this uses only the libraries that cloud-init itself needs.
"""

import base64
import gzip
import hashlib
import hmac
import json
import os
import subprocess
import sys
import time
import urllib.request
from functools import lru_cache
from pathlib import Path

import yaml

DEADLINE_SECONDS = 7 * 24 * 3600  # a run that failed after the launch may be resumed days later
DELETE_ATTEMPTS = 8
METADATA = os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://169.254.169.254")


def call(url: str, method: str, headers: "dict[str, str]", body: "bytes | None" = None) -> str:
    # Only this machine can ask its metadata service, so those calls must never go to a proxy.
    client = urllib.request.build_opener(urllib.request.ProxyHandler({} if url.startswith(f"{METADATA}/") else None))
    with client.open(urllib.request.Request(url, body, headers, method=method), timeout=20) as reply:
        return str(reply.read().decode())


def metadata(path: str) -> str:
    token = call(f"{METADATA}/latest/api/token", "PUT", {"X-aws-ec2-metadata-token-ttl-seconds": "60"})
    return call(f"{METADATA}/latest/meta-data/{path}", "GET", {"X-aws-ec2-metadata-token": token}).strip()


instance_id = lru_cache(1)(lambda: metadata("instance-id"))


def secrets_manager(region: str, operation: str, **arguments: object) -> str:
    role = json.loads(metadata("iam/security-credentials/" + metadata("iam/security-credentials/")))
    url = os.environ.get("AWS_ENDPOINT_URL") or f"https://secretsmanager.{region}.{metadata('services/domain')}"
    body = json.dumps(arguments).encode()
    now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {  # sorted, as the signature requires
        "content-type": "application/x-amz-json-1.1",
        "host": url.split("/")[2],
        "x-amz-date": now,
        "x-amz-security-token": role["Token"],
        "x-amz-target": f"secretsmanager.{operation}",
    }
    signed = ";".join(headers)
    lines = "".join(f"{key}:{value}\n" for key, value in headers.items())
    request = f"POST\n/\n\n{lines}\n{signed}\n{hashlib.sha256(body).hexdigest()}"
    scope = f"{now[:8]}/{region}/secretsmanager/aws4_request"
    to_sign = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    key = ("AWS4" + role["SecretAccessKey"]).encode()
    for part in [*scope.split("/"), to_sign]:
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential={role['AccessKeyId']}/{scope}, SignedHeaders={signed}, Signature={key.hex()}"
    )
    return call(url, "POST", headers, body)


def wait_for_payload(region: str, prefix: str) -> str:
    """The payload is written only after Pulumi has recorded this instance."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < DEADLINE_SECONDS:
        try:
            reply = secrets_manager(region, "GetSecretValue", SecretId=prefix + instance_id())
            return str(json.loads(reply)["SecretString"])
        except OSError as error:
            print(f"clusterwright: waiting for the boot payload ({error})", flush=True)
            time.sleep(5 if waited < 900 else 60)
    sys.exit("clusterwright: no boot payload came; run `pulumi up`, then this script again")


def delete_payload(region: str, prefix: str) -> None:
    """The payload may hold the cluster's keys. If this fails, the boot goes on, and `up` deletes it after the join."""
    for attempt in range(DELETE_ATTEMPTS):
        try:
            time.sleep(2 * attempt)
            secrets_manager(region, "DeleteSecret", SecretId=prefix + instance_id(), ForceDeleteWithoutRecovery=True)
            return
        except OSError as error:
            print(f"clusterwright: cannot delete the boot payload ({error})", flush=True)


def apply_payload(region: str, prefix: str) -> int:
    config = yaml.safe_load(gzip.decompress(base64.b64decode(wait_for_payload(region, prefix))))
    for file in config["write_files"]:
        path = Path(file["path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.chmod(int(file["permissions"], 8))
        path.write_text(file["content"], encoding="utf-8")
    delete_payload(region, prefix)
    for command in config["runcmd"]:
        if status := subprocess.call(command):
            return status
    return 0


def main(region: str, prefix: str) -> None:
    """`up` reads the last line from the console. No text in a spec can pass for it, as none has the instance's id."""
    step = Path(__file__).with_name("step")
    try:
        status = apply_payload(region, prefix)
    except Exception as error:  # Its text could quote the payload.
        status = 1
        print(f"clusterwright: bad boot payload ({error if isinstance(error, OSError) else type(error).__name__})")
    if status not in (0, -15, 143):  # SIGTERM comes from a reboot.
        where = step.read_text().strip() if step.exists() else "unknown payload"
        print(f"\nclusterwright: {instance_id()} failed to boot: {where} {status}", flush=True)
    sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The calls to the bucket that holds a cluster's backups, at AWS or in any S3-compatible store."""

import secrets
import tempfile
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote

import botocore.session
from botocore.auth import S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from clusterwright.agent.s3 import content_md5
from clusterwright.contract.backups import Store
from clusterwright_provider.aws.api import AwsError, aws_api
from clusterwright_provider.base.progress import Failure

_T = TypeVar("_T")
_CONFIG = Config(
    connect_timeout=10,
    read_timeout=30,
    retries={"mode": "standard", "max_attempts": 2},
    s3={"addressing_style": "path"},
    # Many stores lack the checksums that AWS added in 2025.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct backup.bucket.",
    "InvalidAccessKeyId": "Correct the secret that backup.accessKey names.",
    "SignatureDoesNotMatch": "Correct the secret that backup.secretKey names, and check backup.region.",
    "AccessDenied": "Allow this login to list, read, write and delete there.",
}


class NoSuchObject(Failure):
    pass


class BackupBucket:
    """Every name is relative to the folder that `backup.bucket` gives."""

    def __init__(self, store: Store) -> None:
        self._store, self.prefix = store, store["prefix"]

    def __str__(self) -> str:
        return f"s3://{self._store['bucket']}/{self.prefix}"

    def sizes(self, folder: str) -> dict[str, int]:
        """Returns the size of each file in a folder, by name."""
        items = self._listed(folder, "Contents")
        return {item["Key"].removeprefix(self.prefix + folder): item["Size"] for item in items}

    def folders(self) -> list[str]:
        return [item["Prefix"].removeprefix(self.prefix).rstrip("/") for item in self._listed("", "CommonPrefixes")]

    def _listed(self, folder: str, kind: str) -> list[dict[str, Any]]:
        def every_page(client: Any) -> list[dict[str, Any]]:
            where = {"Bucket": self._store["bucket"], "Prefix": self.prefix + folder, "Delimiter": "/"}
            pages = list(client.get_paginator("list_objects_v2").paginate(**where))
            if self._store["isAtAws"]:
                self._require_region(pages[0]["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region"))
            return [item for page in pages for item in page.get(kind, ())]

        return self._use("list", every_page)

    def _require_region(self, actual: str | None) -> None:
        """botocore follows a bucket into another region, and the machines would not."""
        if actual not in (None, self._store["region"]):
            raise Failure(f"The bucket of {self} is in {actual}. Set `backup.region: {actual}`.")

    def _on_reply(self, response: tuple[Any, Any] | None, **_: object) -> None:
        if response and response[1].get("Error", {}).get("Code") == "AuthorizationHeaderMalformed":
            self._require_region(response[1]["Error"].get("Region"))

    def stream(self, name: str, consume: Callable[[Any], _T]) -> _T:
        """`consume` is given the object as a file. Raises NoSuchObject."""
        return self._use("read", lambda client: consume(client.get_object(**self._place(name))["Body"]))

    def write(self, name: str, content: bytes) -> None:
        md5 = content_md5(content)  # for Object Lock
        self._use("write to", lambda client: client.put_object(**self._place(name), Body=content, ContentMD5=md5))

    def require_writable(self, cluster_id: str) -> None:
        name = f"{cluster_id}/write-test-{secrets.token_hex(4)}"
        self.write(name, b"")
        self._use("delete from", lambda client: client.delete_object(**self._place(name)))

    def presigned_url(self, name: str, seconds: int) -> str:
        """It is for a machine, which does not follow the deployer's own settings for endpoints."""
        store = self._store
        request = AWSRequest("GET", f"{store['endpoint']}/{store['bucket']}/{quote(self.prefix + name)}")
        key = Credentials(store["accessKey"], store["secretKey"])
        login = key if store["accessKey"] else aws_api(store["region"]).credentials()
        S3SigV4QueryAuth(login, "s3", store["region"], expires=seconds).add_auth(request)
        return str(request.url)

    def _place(self, name: str) -> dict[str, str]:
        return {"Bucket": self._store["bucket"], "Key": self.prefix + name}

    def _use(self, verb: str, work: Callable[[Any], _T]) -> _T:
        where = "" if self._store["isAtAws"] else f" at {self._store['endpoint']}"
        try:
            if self._store["accessKey"]:
                return work(self._own_client)
            return aws_api(self._store["region"]).with_client("s3", verb, work)
        except ClientError as error:
            code, message = (error.response["Error"].get(part, "") for part in ("Code", "Message"))
        except AwsError as error:
            if error.bad_login:
                raise
            code, _, message = error.cause.partition(": ")
        except (BotoCoreError, ResponseParserError) as error:
            cause = error if isinstance(error, BotoCoreError) else "its reply is not S3's"
            raise Failure(f"Cannot {verb} {self}{where}: {cause}. Check backup.endpoint, and the network.") from None
        remedy = _REMEDIES.get(code, "Remove the cause.")
        kind = NoSuchObject if code == "NoSuchKey" else Failure
        raise kind(f"Cannot {verb} {self}{where} ({code}: {message.rstrip('.')}). {remedy}")

    @cached_property
    def _own_client(self) -> Any:
        store = self._store
        options: dict[str, Any] = {"aws_access_key_id": store["accessKey"], "aws_secret_access_key": store["secretKey"]}
        if store["authority"]:  # botocore takes it only as a file, which must last as long as the client.
            self._authority = tempfile.NamedTemporaryFile("w", buffering=1)  # noqa: SIM115
            self._authority.write(store["authority"] + "\n")
            options["verify"] = self._authority.name
        endpoint = None if store["isAtAws"] else store["endpoint"]
        session = botocore.session.get_session()
        client = session.create_client("s3", store["region"], endpoint_url=endpoint, config=_CONFIG, **options)
        client.meta.events.register_first("needs-retry.s3", self._on_reply)
        return client

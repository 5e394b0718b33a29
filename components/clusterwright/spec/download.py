"""A file that is given by its URL and its checksum."""

from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator, SerializeAsAny

from clusterwright.spec.base import Model
from clusterwright.spec.values import matching, text

Sha256 = Annotated[
    str,
    PlainValidator(matching("[0-9a-fA-F]{64}", "must be the 64 hex digits that sha256sum prints")),
    AfterValidator(str.lower),
]


class Download(Model):
    url: Annotated[str, PlainValidator(matching(r"https?://[!-~]+", "must be an http or https URL"))]
    """The URL to download the file from."""
    sha256: Sha256
    """The file's SHA-256 checksum, as `sha256sum` prints it."""


def _path_or_download(value: Any) -> str | Download:
    if isinstance(value, dict | Download):
        return Download.model_validate(value)
    if "://" in text(value):
        raise ValueError("a download needs its checksum; write {url: …, sha256: …}")
    return text(value)


PathOrDownload = SerializeAsAny[Annotated[str | Download, PlainValidator(_path_or_download, str | Download)]]

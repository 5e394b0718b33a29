"""Stores receipts in SSM parameters, called pages, at `/clusterwright/<cluster id>/receipts/<digest of the page>`.

Each page holds a list of receipts. It is named after its content and never rewritten, so a write is safe to repeat.
New pages are written before old ones are deleted, so no interruption loses a receipt.
"""

import hashlib
import json
import re
from collections.abc import Collection, Mapping

from clusterwright.aws.marks import ID_TAG
from clusterwright.layout.names import CLUSTER_ID
from clusterwright_provider.aws.api import AwsApi, AwsError, batches, tag_list

_ROOT = "/clusterwright"
_PAGE_NAME = re.compile(f"{_ROOT}/({CLUSTER_ID.pattern})/receipts/[0-9a-f]{{16}}")
_DIGESTS_PER_PAGE = 300  # A parameter of the free tier holds 4 KB.


class SsmReceipts:
    def __init__(self, api: AwsApi, cluster_id: str) -> None:
        self._api, self._id = api, cluster_id
        self._path = f"{_ROOT}/{cluster_id}/receipts"

    def read(self) -> frozenset[str]:
        return frozenset(digest for page in self.pages().values() for digest in page.split())

    def pages(self) -> dict[str, str]:
        return _pages(self._api, self._path)

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        self._write(digests, tags, existing=())

    def replace(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        existing = self.pages()
        written = self._write(digests, tags, existing)
        for names in batches(sorted(existing.keys() - written), 10):
            self._api.call("ssm", "delete_parameters", Names=names)

    def _write(self, digests: Collection[str], tags: Mapping[str, str], existing: Collection[str]) -> set[str]:
        listed = tag_list({**tags, ID_TAG: self._id})
        names = set()
        for page in batches(sorted(digests), _DIGESTS_PER_PAGE):
            name = f"{self._path}/{hashlib.sha256(json.dumps([page, listed]).encode()).hexdigest()[:16]}"
            names.add(name)
            try:
                if name not in existing:
                    self._api.call("ssm", "put_parameter", Name=name, Value=" ".join(page), Type="String", Tags=listed)
            except AwsError as error:
                if error.code != "ParameterAlreadyExists":
                    raise
        return names


def clusters_with_receipts(api: AwsApi) -> set[str]:
    return {name.split("/")[2] for name in _pages(api, _ROOT)}


def _pages(api: AwsApi, path: str) -> dict[str, str]:
    listed = api.items("ssm", "get_parameters_by_path", "Parameters", Path=path, Recursive=True)
    return {item["Name"]: item["Value"] for item in listed if _PAGE_NAME.fullmatch(item["Name"])}

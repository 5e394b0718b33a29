"""Where IBM's services are."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from clusterwright_provider.powervs.patience import Patience

_ENDPOINTS = {
    "IAM": "https://iam.cloud.ibm.com",
    "PI": "https://{region}.power-iaas.cloud.ibm.com",
    "IS_NG": "https://{region}.iaas.cloud.ibm.com/v1",
    "TG": "https://transit.cloud.ibm.com/v1",
    "RESOURCE_CONTROLLER": "https://resource-controller.cloud.ibm.com",
    "RESOURCE_MANAGEMENT": "https://resource-controller.cloud.ibm.com",
    "GT": "https://tags.global-search-tagging.cloud.ibm.com",
    "GS": "https://api.global-search-tagging.cloud.ibm.com",
}


@dataclass(frozen=True)
class Endpoint:
    service: str
    region: str = ""
    patience: Patience = field(default_factory=Patience, compare=False)

    @property
    def variable(self) -> str:
        return f"IBMCLOUD_{self.service}_API_ENDPOINT"

    @property
    def url(self) -> str:
        url = (os.environ.get(self.variable) or _ENDPOINTS[self.service]).replace("{region}", self.region)
        return url.rstrip("/") if "://" in url else f"https://{url}"

    @property
    def remedy(self) -> str:
        return f"Check {self.variable}, any proxy or firewall, and IBM's status page. Then run the command again."

    def __str__(self) -> str:
        """Returns the URL without any user name and password."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

"""A botocore session whose clients reach AWS by the same endpoints and proxies as the AWS provider."""

import os
from functools import cached_property, partial
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import botocore.session
from botocore.config import Config
from botocore.configprovider import ConfiguredEndpointProvider

from clusterwright.aws.login import AwsLogin
from clusterwright_provider.aws.foreign_replies import refuse_foreign_replies
from clusterwright_provider.aws.profiles import SharedFiles
from clusterwright_provider.aws.silence import give_up_on_silence

# If both variables are set, the AWS provider follows AWS_PROFILE. By default, botocore follows the other.
_VARIABLES = {"profile": (None, ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"], None, None)}
_SESSION_SETTINGS = {
    "profile": "profile",  # Set in this way, it takes precedence over keys in the environment, as in the AWS provider.
    "ec2MetadataServiceEndpoint": "ec2_metadata_service_endpoint",
    "ec2MetadataServiceEndpointMode": "ec2_metadata_service_endpoint_mode",
}


class RoutedSession(botocore.session.Session):  # type: ignore[misc]
    """botocore makes its own clients to fetch a profile's credentials, so `create_client` sets up every client."""

    def __init__(self, login: AwsLogin) -> None:
        super().__init__(session_vars=_VARIABLES)
        self._login = login
        self.first_region: str | None = None  # the region of the first client
        for key, variable in _SESSION_SETTINGS.items():
            if value := login.get(key):
                self.set_config_variable(variable, value)
        if bundle := login.get("customCaBundle"):  # The AWS provider expands `~` and variables here, unlike botocore.
            self.set_config_variable("ca_bundle", os.path.expanduser(os.path.expandvars(bundle)))  # noqa: PTH111
        if login.get("insecure"):
            self.set_config_variable("ca_bundle", False)
        self.files = SharedFiles(
            login.get("sharedConfigFiles") or [self.get_config_variable("config_file")],
            login.get("sharedCredentialsFiles") or [self.get_config_variable("credentials_file")],
        )
        if self._names_files:
            config_file, credentials_file = self.files.with_keys_for(self.get_config_variable("profile") or "default")
            self.set_config_variable("config_file", config_file)
            self.set_config_variable("credentials_file", credentials_file)

    @cached_property
    def _names_files(self) -> bool:
        return bool(self._login.keys() & {"sharedConfigFiles", "sharedCredentialsFiles"})

    @property
    def full_config(self) -> Any:
        return self.files.merged if self._names_files else super().full_config

    def create_client(self, service_name: str, region_name: str | None = None, **options: Any) -> Any:
        self.first_region = self.first_region or region_name
        if service_name == "sts":
            region_name = self._login.get("stsRegion", region_name)
        options["endpoint_url"] = options.get("endpoint_url") or self._endpoint(service_name)
        options["config"] = (options.get("config") or Config()).merge(self._variant(service_name))
        client = super().create_client(service_name, region_name, **options)
        if self._login.keys() & {"httpProxy", "httpsProxy", "noProxy"}:
            # Whether a proxy applies depends on the endpoint's host, which only a client can tell us.
            options["config"] = options["config"].merge(Config(proxies=self._proxies(client.meta.endpoint_url)))
            client = super().create_client(service_name, region_name, **options)
        give_up_on_silence(client)
        refuse_foreign_replies(client)
        if service_name == "s3control" and _is_address(urlsplit(client.meta.endpoint_url).hostname or ""):
            client.meta.events.register("before-sign", partial(_send_to, urlsplit(client.meta.endpoint_url).netloc))
        return client

    def _endpoint(self, service: str) -> str | None:
        """The AWS provider knows a service by its short name and by its long one, such as `elasticloadbalancingv2`."""
        if not (endpoints := self._login.get("endpoints")):
            return None
        long_name = self.get_service_model(service).service_id.replace(" ", "").lower()
        return endpoints.get(service.replace("-", "")) or endpoints.get(long_name)

    def _variant(self, service: str) -> Config:
        """A custom endpoint has no FIPS or dual-stack variant, and botocore would refuse to look for one."""
        keys = {"useFipsEndpoint": "use_fips_endpoint", "useDualstackEndpoint": "use_dualstack_endpoint"}
        wanted = {option: True for key, option in keys.items() if self._login.get(key)}
        if not wanted or self._endpoint(service):
            return Config()
        configured = ConfiguredEndpointProvider(self.full_config, self.get_scoped_config(), service).provide()
        return Config() if configured else Config(**wanted)

    def _proxies(self, endpoint: str) -> dict[str, str]:
        """Each setting overrides its environment variable, and `httpProxy` also serves HTTPS if nothing else does."""
        proxies, host = getproxies_environment(), urlsplit(endpoint)
        if http := self._login.get("httpProxy"):
            proxies = {"https": http, **proxies, "http": http}
        if https := self._login.get("httpsProxy"):
            proxies["https"] = https
        exceptions = {"no": self._login.get("noProxy") or proxies.get("no", "")}
        if _is_loopback(host.hostname or "") or proxy_bypass_environment(host.netloc, exceptions):
            return {}
        return {scheme: proxies[scheme] for scheme in ("http", "https") if scheme in proxies}


def _send_to(host: str, request: Any, **_: Any) -> None:
    """botocore puts the account's id before the host of S3 Control, even if that host is an IP address."""
    request.url = urlsplit(request.url)._replace(netloc=host).geturl()


def _is_address(host: str) -> bool:
    try:
        return bool(ip_address(host))
    except ValueError:
        return False


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

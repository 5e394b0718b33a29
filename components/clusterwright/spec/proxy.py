"""The HTTP proxy through which machines reach the outside."""

from typing import Annotated, Any, Self

from pydantic import PlainValidator, model_validator

from clusterwright.spec.base import Model
from clusterwright.spec.values import Distinct, cidr, matching, text

# These values are written unquoted into shell, systemd and apt files, so only safe characters are allowed.
_URL = matching(r"https?://[A-Za-z0-9.-]+(:[0-9]{1,5})?/?", "must be a URL such as http://proxy.example.com:3128")
_HOST = matching(
    r"(\*?\.)?[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*",
    "must be one name, address or range with no port, such as .corp.example or 10.0.0.0/8",
)


def _url(value: Any) -> str:
    if "@" in text(value):
        raise ValueError("must hold no login, which pod specs would show; have the proxy admit the machines' addresses")
    return _URL(value).removesuffix("/")


def _exception(value: Any) -> str:
    """Only Go's programs understand `*.`, and all understand a leading dot."""
    return str(cidr(value)) if "/" in text(value) and "://" not in value else _HOST(value).removeprefix("*").lower()


class Proxy(Model):
    http: Annotated[str | None, PlainValidator(_url)] = None
    """The proxy for `http` URLs. Defaults to `https`."""
    https: Annotated[str | None, PlainValidator(_url)] = None
    """The proxy for `https` URLs. Its own URL usually begins with `http://`. Defaults to `http`."""
    no_proxy: Annotated[tuple[Annotated[str, PlainValidator(_exception)], ...], Distinct] = ()
    """Names, `.domains`, addresses and ranges to reach directly. The cluster's own are added."""

    @model_validator(mode="after")
    def _names_a_proxy(self) -> Self:
        if not self.model_fields_set & {"http", "https"}:
            raise ValueError("give http, https or both")
        return self

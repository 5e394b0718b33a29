"""moto lacks the two calls that change an OIDC provider's audiences."""

from typing import Any

from moto.core.responses import EmptyResult
from moto.iam.responses import IamResponse


def patch_moto() -> None:
    IamResponse.add_client_id_to_open_id_connect_provider = _add  # type: ignore[attr-defined]
    IamResponse.remove_client_id_from_open_id_connect_provider = _remove  # type: ignore[attr-defined]


def _add(response: Any) -> EmptyResult:
    _without_audience(response).append(response._get_param("ClientID"))
    return EmptyResult()


def _remove(response: Any) -> EmptyResult:
    _without_audience(response)
    return EmptyResult()


def _without_audience(response: Any) -> list[str]:
    provider = response.backend.get_open_id_connect_provider(response._get_param("OpenIDConnectProviderArn"))
    others = [audience for audience in provider.client_id_list if audience != response._get_param("ClientID")]
    provider.client_id_list = others
    return others

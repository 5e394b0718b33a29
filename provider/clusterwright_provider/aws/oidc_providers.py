"""Looks up IAM's OIDC providers, and holds the resource for the cluster's own.

A provider's ARN is only its URL, so someone else's can take the place of ours. Each write first checks the mark.
"""

from dataclasses import dataclass

from clusterwright.aws import marks
from clusterwright.aws.contract import OIDC_PROVIDER, OidcProviderValues
from clusterwright.contract.base import NoWork
from clusterwright.layout.pod_issuer import provider_arn
from clusterwright_provider.aws.api import AwsApi, AwsError, aws_api, check_account, tag_list, tags_of, unless_gone
from clusterwright_provider.aws.tags import own_tags, tag_changes
from clusterwright_provider.base.progress import Failure, NotYet, Wait, poll_until
from clusterwright_provider.base.resource import Call, Resource, require

_WAIT_SECONDS = 2 * 60


@dataclass(frozen=True)
class Provider:
    arn: str
    audiences: list[str]
    tags: dict[str, str]

    def is_of(self, cluster_id: str) -> bool:
        return self.tags.get(marks.ID_TAG) == cluster_id


def provider_at(api: AwsApi, url: str) -> Provider | None:
    return next(iter(_get(api, provider_arn(url, api.region, api.account))), None)


def providers(api: AwsApi) -> list[Provider]:
    listed = api.items("iam", "list_open_id_connect_providers", "OpenIDConnectProviderList")
    return [provider for item in listed for provider in _get(api, item["Arn"])]


def _get(api: AwsApi, arn: str) -> list[Provider]:
    found = unless_gone(lambda: [api.call("iam", "get_open_id_connect_provider", OpenIDConnectProviderArn=arn)])
    return [Provider(arn, sorted(item.get("ClientIDList", ())), tags_of(item)) for item in found]


class OidcProvider(Resource[OidcProviderValues, OidcProviderValues, NoWork]):
    contract = OIDC_PROVIDER
    irreplaceable = "An OIDC provider cannot be replaced, as an account can have only one for each URL."

    def check(
        self, call: Call[NoWork], olds: OidcProviderValues | None, news: OidcProviderValues
    ) -> OidcProviderValues:
        require(news, "scope", "key", "tags", "url")
        return news

    def identify(self, call: Call[NoWork], outputs: OidcProviderValues) -> str:
        return outputs["key"]

    def apply(
        self, call: Call[NoWork], olds: OidcProviderValues | None, news: OidcProviderValues
    ) -> OidcProviderValues:
        api, where = _api(news), {"OpenIDConnectProviderArn": news["key"]}
        if provider_at(api, news["url"]) is None:
            _create(api, news)

        def shown() -> Provider:
            if (provider := provider_at(api, news["url"])) is None:
                raise NotYet(f"IAM to show {news['key']}")
            return provider

        found = poll_until(shown, Wait(call.progress, call.timeout or _WAIT_SECONDS))
        if not found.is_of(news["scope"]["clusterId"]):
            raise Failure(
                f"The OIDC provider {found.arn} exists already, and is not this cluster's, so it is left as it is. "
                "Delete it if it is yours, or choose another aws.podIssuer.url."
            )
        changed, removed = tag_changes(olds["tags"] if olds else found.tags, news["tags"])
        if changed:
            api.call("iam", "tag_open_id_connect_provider", **where, Tags=tag_list(changed))
        if removed and olds:
            api.call("iam", "untag_open_id_connect_provider", **where, TagKeys=removed)
        for audience in set(news["audiences"]) - set(found.audiences):
            api.call("iam", "add_client_id_to_open_id_connect_provider", **where, ClientID=audience)
        return news

    def read(self, call: Call[NoWork], state: OidcProviderValues) -> OidcProviderValues | None:
        if not ((found := provider_at(_api(state), state["url"])) and found.is_of(state["scope"]["clusterId"])):
            return None
        audiences = [audience for audience in state["audiences"] if audience in found.audiences]
        return {**state, "tags": own_tags(state["tags"], found.tags), "audiences": audiences}

    def delete(self, call: Call[NoWork], state: OidcProviderValues) -> None:
        if (found := provider_at(api := _api(state), state["url"])) is None:
            return
        if found.is_of(state["scope"]["clusterId"]):
            unless_gone(
                lambda: [api.call("iam", "delete_open_id_connect_provider", OpenIDConnectProviderArn=found.arn)]
            )
        else:
            call.progress.warn(f"The OIDC provider {found.arn} does not have this cluster's tags, and is left alone.")


def _api(values: OidcProviderValues) -> AwsApi:
    check_account(values["scope"])
    return aws_api(values["scope"]["region"])


def _create(api: AwsApi, wanted: OidcProviderValues) -> None:
    arguments = {"Url": wanted["url"], "ClientIDList": wanted["audiences"], "Tags": tag_list(wanted["tags"])}
    try:
        api.call("iam", "create_open_id_connect_provider", **arguments)
    except AwsError as error:
        if error.code == "OpenIdIdpCommunicationError":
            raise Failure(
                f"IAM cannot reach {wanted['url']} ({error.cause}). Let its host answer HTTPS from the internet, "
                "then run `pulumi up` again."
            ) from None
        if error.code != "EntityAlreadyExists":  # It may be our own, from an attempt whose reply was lost.
            raise

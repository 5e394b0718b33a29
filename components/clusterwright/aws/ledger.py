"""The one place where an AWS resource is marked, given its slot, and put between its guards."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import pulumi
import pulumi_aws as aws

from clusterwright.layout import aws_marks as marks
from clusterwright.layout.names import cloud_name
from clusterwright.ledger import Ledger
from clusterwright.resources import if_made
from clusterwright.spec.cluster import Teardown

_R = TypeVar("_R", bound=pulumi.CustomResource)


class AwsLedger(Ledger):
    """Owns a set of AWS resources under one random id.

    It makes its own `aws` provider, so that guards and resources see one account and one region.
    """

    def __init__(
        self,
        name: str,
        *,
        region: str,
        cluster_name: str | None = None,
        account_id: str | None = None,
        tags: Mapping[str, str] | None = None,
        teardown: Teardown | None = None,
        protect: bool = False,
        parent: pulumi.Resource | None = None,
    ) -> None:
        self.region = region
        self.cluster_name = cluster_name or name
        self.tags = {**(tags or {}), marks.NAME_TAG: self.cluster_name}
        super().__init__(
            name,
            {"cloud": "aws", "region": region, "expectedAccount": account_id or ""},
            marks.LAYERS,
            tags=self.tags,
            teardown=teardown or Teardown(),
            # The last guard depends on everything and goes first. Protecting machines too would forbid scaling in.
            opts=pulumi.ResourceOptions(parent=parent, protect=protect),
        )
        # With another account's credentials a refresh would find nothing, and state would let go of it all.
        self.provider = aws.Provider(
            name, region=region, allowed_account_ids=[self.account], opts=pulumi.ResourceOptions(parent=parent)
        )

    def own(
        self,
        cls: type[_R],
        name: str,
        parent: pulumi.Resource,
        /,
        *,
        tags: pulumi.Input[Mapping[str, str]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **arguments: Any,
    ) -> _R:
        """Declares `cls(name, **arguments)` as the cluster's own."""
        token: str = cls.pulumi_type  # type: ignore[attr-defined]
        kind = marks.KINDS[token]
        if kind.tagged:
            arguments["tags"] = pulumi.Output.all(self.marks(name), tags or {}).apply(
                lambda both: {**both[0], **both[1], marks.SLOT_TAG: kind.slot(name)}
            )
        ours = pulumi.ResourceOptions(parent=parent, provider=self.provider, depends_on=[self.guard_before(kind.layer)])
        construct: Any = cls
        resource: _R = construct(name, **arguments, opts=pulumi.ResourceOptions.merge(ours, opts))
        key = None
        if kind.key:
            parts = {part: if_made(resource, getattr(resource, _snake_case(part))) for part in kind.key}
            key = pulumi.Output.all(**parts).apply(kind.key_of)
        recorded = self.recorded.get(token, name) is not None
        self.enter(kind.closing_layer, resource, kind.slot(name), key, recorded=recorded)
        return resource

    def marks(self, name: str) -> pulumi.Output[dict[str, str]]:
        shown = f"{self.cluster_name}/{name}"[:255]
        return self.cluster_id.apply(lambda cluster_id: {**self.tags, "Name": shown, marks.ID_TAG: cluster_id})

    def controller_tag(self) -> pulumi.Output[dict[str, str]]:
        """Lets the cluster's own controllers find a resource."""
        return self.cluster_id.apply(lambda cluster_id: {marks.cluster_tag(cluster_id): "owned"})

    def cloud_name(self, part: str, limit: int) -> pulumi.Output[str]:
        return self.cluster_id.apply(lambda cluster_id: cloud_name(cluster_id, f"{self.cluster_name}-{part}", limit))

    def recorded_keys(self) -> Iterator[str]:
        for token, name, outputs in self.recorded:
            if (kind := marks.KINDS.get(token)) and kind.key:
                if all(outputs.get(part) for part in kind.key):
                    yield kind.key_of(outputs)
                elif kind.tagged:
                    raise pulumi.RunError(
                        f"The state has no id for {name}, so it could pass for a stray; run `pulumi refresh`."
                    )


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)

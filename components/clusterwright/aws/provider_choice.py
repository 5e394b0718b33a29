"""Finds the provider settings that a ledger follows: those of an explicit provider, or else the stack's `aws:*` keys.

The ledger copies them into a provider of its own, and never uses the user's. That way its resources keep their provider
when the user's is added, renamed or removed, and the provider is always tied to the cluster's account.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import pulumi
import pulumi_aws as aws
from pydantic.alias_generators import to_camel

from clusterwright.aws.login import AwsLogin, login_of
from clusterwright.engine.private import provider_settings, stack_config
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.aws_keys import PREFIX, aws_keys, contradictions, read_settings, region_problems
from clusterwright.spec.aws_provider import ProviderSettings

_APPLIED_BY_THE_LEDGER = {"region", "allowed_account_ids", "forbidden_account_ids", "default_tags", "ignore_tags"}


def inherited_provider(resource: pulumi.Resource | None) -> pulumi.ProviderResource | None:
    """Returns the explicit AWS provider that Pulumi would give to a child of this resource."""
    return resource.get_provider("aws:ec2/vpc:Vpc") if resource else None


@dataclass(frozen=True)
class ProviderChoice:
    settings: ProviderSettings
    secret: frozenset[str]  # the keys whose values are secret
    explicit: pulumi.ProviderResource | None = None
    prefix: str = PREFIX  # what errors put before a key

    @classmethod
    def read(cls, explicit: pulumi.ProviderResource | None) -> Self:
        """As everywhere in Pulumi, an explicit provider takes nothing from the stack's keys."""
        if explicit is None:
            config, secret_keys = stack_config()
            secret = frozenset(aws_keys(dict.fromkeys(secret_keys)))
            return cls(read_settings(aws_keys(config), secret), secret)
        label = f"the AWS provider {explicit.pulumi_resource_name}"
        found, prefix = provider_settings(explicit), f"{label}: "
        if found.unknown:
            remedy = "write it as text, or create what it comes from in an earlier run than the cluster"
            cause = "is not known yet, and preview has to call AWS with it"
            raise SpecError(Problem(prefix + key, f"{cause}; {remedy}") for key in found.unknown)
        if not found.values:  # The SDK always sends a few defaults, so the engine has skipped this provider.
            raise SpecError([Problem(label, "does not exist yet; run again without --target")])
        return cls(read_settings(found.values, found.secret, prefix), frozenset(found.secret), explicit, prefix)

    def check(self, region: str, account_id: str, tags: Mapping[str, str]) -> None:
        """`aws:region` is not compared here. In a program of the user's own, it may be meant for other resources."""
        problems = list(contradictions(self.settings, account_id, tags, self.prefix))
        problems += region_problems(self.settings, region, self.prefix) if self.explicit else ()
        if problems:
            raise SpecError(problems)

    def is_matched_by(self, provider: pulumi.ProviderResource | None, region: str) -> bool:
        """Says whether another provider would make the same objects, in the same place, as the same identity."""
        try:
            theirs = self.read(provider).settings
        except SpecError:
            return False
        is_alike = (login_of(theirs), theirs.default_tags) == (login_of(self.settings), self.settings.default_tags)
        return is_alike and theirs.region in (None, region)

    def login(self) -> AwsLogin:
        """Also asks an explicit provider for its account, because an option such as `env_var_mappings` is invisible."""
        login = login_of(self.settings)
        if self.explicit is not None:
            try:
                caller = aws.get_caller_identity(opts=pulumi.InvokeOptions(provider=self.explicit))
            except Exception as error:  # The SDK has no class of its own for a failed call.
                raise pulumi.RunError(f"{self.prefix}cannot call AWS; correct its settings. {error}") from None
            if caller.account_id:
                login["providerAccount"] = caller.account_id
        return login

    def arguments(self) -> dict[str, Any]:
        """Returns the arguments to pass on to `pulumi_aws.Provider`."""
        stated = self.settings.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude=_APPLIED_BY_THE_LEDGER
        )
        return {
            name: pulumi.Output.secret(stated[key]) if key in self.secret else stated[key]
            for name in ProviderSettings.model_fields
            if (key := to_camel(name)) in stated
        }

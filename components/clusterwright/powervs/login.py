"""Keeps Clusterwright and `pulumi-ibm` from acting in different IBM Cloud accounts.

`pulumi-ibm` takes its key from the stack's config, then from IC_API_KEY, then from IBMCLOUD_API_KEY. We read only the
two variables, because a destroy runs no program, and so gives our plugin no config. No message here shows a key.
"""

import os
from collections.abc import Mapping

from clusterwright.spec.powervs import KEY_VARIABLES, deployers_api_key

# Each tuple names the places that `pulumi-ibm` looks in for one setting, in its order. Config keys start with `ibm:`.
_KEY_IN_CONFIG = ("ibm:ibmcloudApiKey", "ibm:bluemixApiKey")
_TRUSTED_PROFILE = (
    *("ibm:iamProfileId", "IC_IAM_PROFILE_ID", "IBMCLOUD_IAM_PROFILE_ID"),
    *("ibm:iamProfileName", "IC_IAM_PROFILE_NAME", "IBMCLOUD_IAM_PROFILE_NAME"),
)


def disagreement_in_environment() -> str:
    """Returns an error if the two variables hold different keys, and otherwise an empty string."""
    if len({os.environ.get(name, "").strip() for name in KEY_VARIABLES} - {""}) < 2:
        return ""
    return (
        "IBMCLOUD_API_KEY and IC_API_KEY hold different keys, so Clusterwright and pulumi-ibm could act in different "
        "accounts. Unset one of the two."
    )


def disagreement(config: Mapping[str, str], *, account_is_stated: bool) -> str:
    """Returns an error if `pulumi-ibm` might log in to another account than we do, and otherwise an empty string."""
    if error := disagreement_in_environment():
        return error
    settings = {name: text.strip() for name, text in {**os.environ, **config}.items() if text.strip()}
    theirs = next((name for name in _KEY_IN_CONFIG if name in settings), None)
    if theirs and settings[theirs] != deployers_api_key():
        variable = next((name for name in KEY_VARIABLES if name in settings), None)
        export = f'`export {variable or KEY_VARIABLES[0]}="$(pulumi config get {theirs})"`'
        if variable is None:
            return f"Clusterwright does not read {theirs}, because a destroy would not be given it. Run {export}."
        return (
            f"{theirs} and {variable} hold different keys, so Clusterwright and pulumi-ibm could act in different "
            f"accounts. Run `pulumi config rm {theirs}`, so that both use {variable}, or run {export}."
        )
    if not account_is_stated and (profile := next((name for name in _TRUSTED_PROFILE if name in settings), None)):
        return (
            f"{profile} makes pulumi-ibm act as a trusted profile, which may be in another account than the API key "
            "that Clusterwright acts as. Set powervs.accountId to the account that the cluster belongs in."
        )
    return ""

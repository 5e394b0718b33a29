"""Clusterwright and `pulumi-ibm` cannot end up in different accounts without a word."""

import os
from unittest import mock

import pytest

from clusterwright.powervs.login import disagreement
from clusterwright.spec.powervs import deployers_api_key
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.api import IbmApi

OURS, OTHER = "first-secret", "second-secret"
LOGGED_IN = {"IBMCLOUD_API_KEY": OURS}


def verdict(settings, *, account_is_stated=False):
    config = {key: value for key, value in settings.items() if ":" in key}
    with mock.patch.dict(os.environ, {key: settings[key] for key in settings.keys() - config.keys()}, clear=True):
        return disagreement(config, account_is_stated=account_is_stated)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (LOGGED_IN | {"IC_API_KEY": OTHER}, "IBMCLOUD_API_KEY and IC_API_KEY hold different keys"),
        (LOGGED_IN | {"ibm:ibmcloudApiKey": OTHER}, "ibm:ibmcloudApiKey and IBMCLOUD_API_KEY hold different keys"),
        ({"IC_API_KEY": OURS, "ibm:bluemixApiKey": OTHER}, "ibm:bluemixApiKey and IC_API_KEY hold different keys"),
        ({"ibm:ibmcloudApiKey": OTHER}, 'export IBMCLOUD_API_KEY="$(pulumi config get ibm:ibmcloudApiKey)"'),
        (LOGGED_IN | {"ibm:iamProfileId": "Profile-1"}, "ibm:iamProfileId makes pulumi-ibm act as a trusted profile"),
        (LOGGED_IN | {"IC_IAM_PROFILE_NAME": "deploy"}, "Set powervs.accountId"),
    ],
)
def test_a_disagreement_is_named_and_no_key_is_shown(settings, words):
    assert words in (text := verdict(settings))
    assert "secret" not in text


@pytest.mark.parametrize(
    "settings",
    [
        {"IC_API_KEY": OURS},
        LOGGED_IN | {"IC_API_KEY": f"{OURS}\n", "ibm:ibmcloudApiKey": OURS},
        LOGGED_IN | {"IC_API_KEY": "", "ibm:ibmcloudApiKey": ""},
        # pulumi-ibm reads neither of these once it has found a key.
        LOGGED_IN | {"ibm:ibmcloudApiKey": OURS, "ibm:bluemixApiKey": OTHER, "BM_API_KEY": OTHER},
    ],
)
def test_keys_that_agree_pass(settings):
    assert verdict(settings) == ""


def test_a_trusted_profile_passes_once_the_account_is_stated():
    assert verdict(LOGGED_IN | {"ibm:iamProfileId": "Profile-1"}, account_is_stated=True) == ""


def test_a_blank_variable_does_not_hide_the_other():
    with mock.patch.dict(os.environ, {"IBMCLOUD_API_KEY": " ", "IC_API_KEY": OURS}):
        assert deployers_api_key() == OURS


def test_the_plugin_refuses_too_because_destroy_and_audit_run_no_program():
    with mock.patch.dict(os.environ, LOGGED_IN | {"IC_API_KEY": OTHER}), pytest.raises(Failure, match="different keys"):
        IbmApi()

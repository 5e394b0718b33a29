"""The plugin's AWS resources, called in this process against the sandbox."""

import os
from contextlib import contextmanager
from unittest import mock

from clusterwright_provider.aws import api
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from tests.support.account import Account
from tests.support.policies import denied
from tests.support.sandboxes import deployers_sandbox


@contextmanager
def plugin_account(*, denies_nothing=True):
    with deployers_sandbox("aws") as sandbox, mock.patch.dict(os.environ, sandbox.environment):
        _forget_clients()
        yield (account := Account(sandbox.environment))
        assert not denies_nothing or denied(account) == []
    _forget_clients()


def _forget_clients():
    api._session.cache_clear()
    api._shared_api.cache_clear()


class Heard:
    """Checks a resource, and keeps what it told the user."""

    def __init__(self):
        self.notes, self.warnings = [], []

    def check(self, resource, before, wanted, work):
        return resource.check(
            Call("urn", Progress(print, self.notes.append, self.warnings.append), 0, work), before, wanted
        )

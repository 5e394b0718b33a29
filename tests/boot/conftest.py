import pytest

from tests.support.account import Account, Observed
from tests.support.booted import Booted
from tests.support.policies import denied
from tests.support.sandboxes import sandbox_for


@pytest.fixture
def account(request, cloud):
    with sandbox_for(request, cloud, boot=True) as sandbox:
        yield (account := (Account if cloud == "aws" else Observed)(sandbox.environment))
        assert denied(account) == []


@pytest.fixture
def cluster(project, cloud):
    return Booted(project, cloud)

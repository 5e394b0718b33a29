"""How the program tells the plugin whom to act as. A login says how to get credentials, and never holds one.

Destroy and refresh run no program, so each of the plugin's resources has its ledger's login among its recorded inputs.
The login is not an output and is never compared, so changing it updates and replaces nothing.
"""

from collections.abc import Mapping
from typing import Any, TypedDict

from clusterwright.contract.base import FunctionType, NoWork

ACT_AS = "actAs"  # the input that holds a Login. It is left out if the environment alone supplies the credentials


class Login(TypedDict):
    ledger: str  # the ledger's name, which is unique in its stack
    settings: Mapping[str, Any]  # in the form that the cloud's own contract gives


class Announcement(Login):
    clusterId: str  # empty if the state does not have the cluster yet


# A program calls this before it declares anything of a ledger. For the rest of the run, the plugin prefers this login
# to the recorded one, which may have stopped working.
ANNOUNCE_LOGIN = FunctionType("announceLogin", Announcement, NoWork)

"""The question whether the machine that was to run `kubeadm init` has failed before it got that far."""

from typing import TypedDict

from clusterwright.contract.base import FunctionType
from clusterwright.contract.ownership import Scope


class FounderArguments(TypedDict):
    scope: Scope
    machine: str
    id: str
    kubeconfig: str


class FounderFailure(TypedDict):
    message: str  # the cause and the remedy. It is empty unless the cloud shows such a failure, and no API serves


FOUNDER_FAILURE = FunctionType("getFounderFailure", FounderArguments, FounderFailure)

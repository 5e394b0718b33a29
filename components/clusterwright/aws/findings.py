"""Passes on what the plugin has found in the account."""

import pulumi

from clusterwright.aws.contract import Findings
from clusterwright.spec import Problem


def reported(findings: Findings, parent: pulumi.Resource) -> list[Problem]:
    """Shows the warnings, and returns the problems."""
    for warning in findings["warnings"]:
        pulumi.warn(warning, parent)
    return [Problem(*problem) for problem in findings["problems"]]

"""Checks that the repository's settings keep secrets from those who can push but cannot merge."""

from collections.abc import Iterator, Sequence

from clusterwright_cli.ci.github import Environment, GitHub
from clusterwright_provider.base.progress import Failure

ENVIRONMENTS = ("preview", "drift", "apply")


def check_setup(github: GitHub, ref: str, exposed: Sequence[str]) -> bool:
    """Returns False if nothing is set up yet, and raises Failure if what is set up is not safe.

    `ref` is the git ref whose workflow is running. `exposed` names the secrets and variables that a job can see
    without entering an environment.
    """
    environments = {found.name.lower(): found for found in github.environments()}
    if not exposed and not environments.keys() & ENVIRONMENTS:
        return False
    branch = github.default_branch()
    # Every workflow checks all three environments, so that a pull request's run also reports an unsafe `apply`.
    problems = [
        f'The environment {name} {cause}. In Settings, under Environments, give it "Selected branches and tags", '
        f"with the branch {branch} as the only rule."
        for name in ENVIRONMENTS
        for cause in _unsafe_settings(github, environments.get(name), branch)
    ]
    problems += [
        f"{name} is set for the repository or its organisation, where whoever can push may read or override it. "
        "Set it in each environment, and delete it from the repository or organisation."
        for name in exposed
    ]
    if ref != f"refs/heads/{branch}":
        problems.append(f"This run uses the workflow of {ref}. Start it from the default branch, {branch}.")
    if problems:
        raise Failure("\n  - ".join(["Pulumi was not run, as other branches could reach its secrets:", *problems]))
    return True


def _unsafe_settings(github: GitHub, environment: Environment | None, branch: str) -> Iterator[str]:
    if environment is None:
        yield "does not exist, so any branch can create it and assume its role"
    elif environment.deployment_branch_policy is None:
        yield "is open to every branch"
    elif not environment.deployment_branch_policy.custom_branch_policies:
        yield "is open to every protected branch, and to all branches while none is protected"
    else:
        patterns = github.patterns(environment)
        rules = [f"the {pattern.type} {pattern.name}" for pattern in patterns.branch_policies]
        if rules != [f"the branch {branch}"] or patterns.total_count != 1:
            yield f"is open to {' and '.join(rules)}" if rules else "names no branch"

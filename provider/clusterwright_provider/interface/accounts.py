"""Refuses credentials for another account than the cluster's."""

from clusterwright_provider.base.progress import Failure


def require_account(current: str, recorded: str, login_variable: str) -> None:
    """In another account every object would look deleted, and the state would forget it."""
    if current != recorded:
        raise Failure(
            f"These credentials are for account {current}, but the cluster is in {recorded}. "
            f"Switch credentials, for instance with {login_variable}."
        )

"""Chooses the login for each request. One stack may hold several clusters, each with a login of its own."""

from collections.abc import Mapping
from typing import Any, cast

from clusterwright.contract.login import ACT_AS, Announcement, Login


class Logins:
    def __init__(self) -> None:
        self._by_ledger: dict[str, Mapping[str, Any]] = {}
        self._by_cluster: dict[str, Mapping[str, Any]] = {}

    def announce(self, announcement: Announcement) -> None:
        self._by_ledger[announcement["ledger"]] = announcement["settings"]
        if cluster_id := announcement["clusterId"]:
            self._by_cluster[cluster_id] = announcement["settings"]

    def settings_for(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """Prefers what this run's program has announced to what the resource's inputs have recorded.

        The two differ for a resource that `up` deletes, because the engine gives us only its recorded inputs. If those
        date from before the stack had a login, only the resource's scope says whose it is.
        """
        scope = inputs.get("scope") or outputs.get("scope")
        if isinstance(scope, dict) and scope.get("clusterId") in self._by_cluster:
            return self._by_cluster[scope["clusterId"]]
        if isinstance(recorded := inputs.get(ACT_AS), dict):
            login = cast(Login, recorded)
            return self._by_ledger.get(login["ledger"], login["settings"])
        return {}

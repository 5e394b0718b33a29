"""Shows the type and zones that a group's launches wait for. pulumi-aws says nothing while EC2 has no capacity."""

from collections.abc import Sequence

import pulumi


class LaunchStatus:
    def __init__(self, group: pulumi.Resource, instance_type: str) -> None:
        self._group, self._type = group, instance_type
        self._zones: dict[pulumi.Resource, str] = {}  # of the launches that are under way
        self._shown, self._batch = "", 1

    def follow(self, instance: pulumi.Resource, zone: str, after: Sequence[pulumi.Input[object]]) -> None:
        """The launch begins once everything in `after` has resolved."""

        def begin(_: object) -> None:
            self._zones[instance] = zone
            self._show()
            instance.urn.apply(end)

        def end(_: object) -> None:
            del self._zones[instance]
            self._show()

        pulumi.Output.all(*after).apply(begin)

    def _show(self) -> None:
        zones = ", ".join(sorted(set(self._zones.values())))
        status = f"waiting for EC2 to launch {self._type} in {zones}" if zones else "done"
        if status != self._shown:
            self._shown = status
            # A roll launches one batch after another, and piped output would repeat the same lines for each.
            batch = f" (batch {self._batch})" if self._batch > 1 else ""
            pulumi.log.info(status + batch, self._group, ephemeral=True)
            self._batch += not zones

"""The interface that each cloud implements for capturing and restoring a cluster."""

from abc import ABC, abstractmethod

# This replaces the boot payload in a capture. A real payload holds the cluster's keys, and a restored machine never
# boots, so it needs none.
DUMMY_PAYLOAD = "#cloud-config\n# The payload was not captured.\n"


class NotYet(Exception):
    """The cloud is still busy with an earlier call."""


class Cloud(ABC):
    account_type: type

    def __init__(self, account, resources, ids):
        """`resources` come from the captured state, and still have the captured ids."""
        self.account, self.resources, self.ids = account, resources, ids

    @classmethod
    @abstractmethod
    def describe(cls, exchange):
        """Returns the call as plain data, its parsed reply, and whether it is a write. None means skip this call."""

    @staticmethod
    def is_read(call):
        return call["request"].startswith("GET ")

    @abstractmethod
    def send(self, call):
        """Returns the parsed reply, or raises NotYet."""

    def derive_ids(self, call):  # noqa: B027
        """Recomputes the values in this call that the release derived from ids, and adds them to `self.ids`."""

    def settle(self):  # noqa: B027
        """Waits until the operations that the last calls started have finished."""

    def of_type(self, name):
        return [resource for resource in self.resources if resource["type"].endswith(f":{name}")]

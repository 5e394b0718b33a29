"""What capturing and restoring need from a cloud."""

from abc import ABC, abstractmethod

# A real payload holds the cluster's keys, and a restored machine never boots.
DUMMY_PAYLOAD = "#cloud-config\n# The payload was not captured.\n"


class NotYet(Exception):
    """The cloud is still busy with an earlier call."""


class Cloud(ABC):
    account_type: type

    def __init__(self, account, resources, ids):
        """`resources` are those of the captured state, with the captured ids."""
        self.account, self.resources, self.ids = account, resources, ids

    @classmethod
    @abstractmethod
    def describe(cls, exchange):
        """The call as plain data, its parsed reply, and whether it is a write. None for a call that is never needed."""

    @staticmethod
    def is_read(call):
        return call["request"].startswith("GET ")

    @abstractmethod
    def send(self, call):
        """Returns the parsed reply, or raises NotYet."""

    def derive_ids(self, call):  # noqa: B027
        """Adds the values in this call that the release computed from ids, and so must be computed again."""

    def settle(self):  # noqa: B027
        """Waits for what the last calls have started."""

    def of_type(self, name):
        return [resource for resource in self.resources if resource["type"].endswith(f":{name}")]

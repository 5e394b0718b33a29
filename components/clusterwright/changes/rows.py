"""The columns of the table in `effects.py`."""

from dataclasses import dataclass
from enum import Enum, auto

from clusterwright.contract.record import Value


class Effect(Enum):
    """What an edit of a key does to a cluster that exists. The reference and `validate --against` show the text."""

    IN_PLACE = "Changes in place"
    NEW_MACHINES_ONLY = "Applies only to machines that are made later"
    REAPPLIED = "Is applied to the cluster again"
    RELABELS = "Changes the nodes in place"
    RESIZES = "Adds or removes machines"
    MOVES = "Rolls the machines of a removed zone"
    ROLLS = "Rolls the machines that use it"
    ROLLS_CONTROL_PLANES = "Rolls the control planes"
    ROLLS_IF_RAISED = "Rolls machines when the number is raised"
    FIXED = "Refused"
    FIXED_ONCE_INITIALISED = "Refused once the cluster has a control plane"


class Preview(Enum):
    """When a pull request that edits the key may be previewed. A preview runs with the stack's credentials."""

    BEFORE_MERGE = auto()
    AFTER_MERGE = auto()  # The key can decide where a preview connects, or whose credentials it uses.


class Stored(Enum):
    """How the record holds the key, if its effect depends on the earlier value."""

    AS_WRITTEN = auto()
    DIGEST = auto()  # for the user's own files and commands, which must not appear in a preview or an error
    ON_OR_OFF = auto()  # for a switch whose settings roll nothing
    # The value alone does not say whether anything changes. So `settings.py` or the cloud's layout records what follows
    # from it, or the resource that uses it refuses a change.
    ELSEWHERE = auto()


@dataclass(frozen=True)
class Row:
    effect: Effect
    preview: Preview
    stored: Stored = Stored.AS_WRITTEN
    # The keys inside the value, which share this row. The value is recorded whole, so a new part must default to None.
    parts: tuple[str, ...] = ()
    note: str = ""  # shown in place of the effect's own text, where that would mislead
    # Set this if the key's default is for new clusters only. It is the value that the clusters made before then have,
    # and they keep it until their spec states the key.
    older: "Value | None" = None

    @property
    def text(self) -> str:
        return self.note or self.effect.value

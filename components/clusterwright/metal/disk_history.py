"""What a host's disks have been used for. Both the state and the node's mark hold this, because either can be lost."""

from dataclasses import dataclass
from typing import Self

from clusterwright.metal.contract import Hints, HistoryRecord, HostOutputs


@dataclass(frozen=True)
class DiskHistory:
    held_keys: bool = False  # the host has been a control plane, and has not been fully erased since
    keeps_data: bool = False  # a rebuild has begun, so the host must not be wiped even if it holds no image
    root_device: Hints | None = None  # the hints that its image was written with, or None if they are unknown

    @classmethod
    def of_state(cls, outputs: HostOutputs | None) -> Self:
        """Release 0.1.0 recorded no history. For its states, the history is worked out from what is on the disk."""
        if not outputs:
            return cls()
        on_disk = outputs.get("onDisk") or {}
        # After a failed update, `deployment` is what was wanted, and not what was written.
        written = outputs.get("deployment", {}).get("rootDevice") if on_disk and outputs.get("ready") else None
        return cls(held_keys=bool(on_disk.get("role")), root_device=written).updated(outputs.get("history", {}))

    def updated(self, record: HistoryRecord) -> Self:
        """Returns a copy that takes each value which the record has, and keeps the others."""
        return type(self)(
            record.get("heldKeys", self.held_keys),
            record.get("keepsData", self.keeps_data),
            record.get("rootDevice", self.root_device),
        )

    def record(self) -> HistoryRecord:
        record = HistoryRecord(heldKeys=self.held_keys, keepsData=self.keeps_data)
        if self.root_device is not None:
            record["rootDevice"] = dict(self.root_device)
        return record

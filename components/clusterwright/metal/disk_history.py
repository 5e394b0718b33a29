"""What a host's disks have been used for. Its node's mark and the state both hold this, as either can be lost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from clusterwright.metal.root_disk import Hints


@dataclass(frozen=True)
class DiskHistory:
    held_keys: bool = False  # it has been a control plane, and has not been fully erased since
    keeps_data: bool = False  # a rebuild has begun, so it must not be wiped even if it now holds no image
    root_device: Hints | None = None  # the hints that its image was written with

    @classmethod
    def of_state(cls, outputs: Mapping[str, Any]) -> Self:
        """Release 0.1.0 recorded no history, but its state says what the disk holds now."""
        on_disk = outputs.get("onDisk") or {}
        # After a failed update, `deployment` is what was wanted, and not what was written.
        written = outputs.get("deployment", {}).get("rootDevice") if on_disk and outputs.get("ready") else None
        return cls(held_keys=bool(on_disk.get("role")), root_device=written).updated(outputs.get("history", {}))

    def updated(self, record: Mapping[str, Any]) -> Self:
        """A record may lack any key."""
        return type(self)(
            record.get("heldKeys", self.held_keys),
            record.get("keepsData", self.keeps_data),
            record.get("rootDevice", self.root_device),
        )

    def record(self) -> dict[str, Any]:
        root = {} if self.root_device is None else {"rootDevice": dict(self.root_device)}
        return {"heldKeys": self.held_keys, "keepsData": self.keeps_data, **root}

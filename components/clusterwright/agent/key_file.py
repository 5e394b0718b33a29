"""Changes the keys of this machine's API server, and finds out when it has loaded them."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from .secret_keys import Keys, configuration, keys_in
from .settings import Trouble

_RELOADED = "apiserver_encryption_config_controller_automatic_reload_last_timestamp_seconds{"
_LONGEST_RELOAD_SECONDS = 90  # An API server looks at the file once a minute.


class KeyFile:
    def __init__(self, path: Path, metrics: Callable[[int], Iterable[str]]) -> None:
        """`metrics` yields the lines of the API server on a port of this machine."""
        self._path, self._metrics, self._rewrites = path, metrics, 0

    def keys(self) -> dict[int, str]:
        return keys_in(self._path)

    def write(self, keys: Keys) -> None:
        """Call this only while `is_loaded`. Otherwise the reload of an earlier text could be taken for this one's."""
        new = self._path.with_suffix(".new")
        with open(new, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            # An API server reloads only a text that has changed, and the comment sees to that.
            file.write(f"# Written at {time.time()}\n{configuration(keys)}")
            file.flush()
            os.fsync(file.fileno())
        new.replace(self._path)
        # If a power cut brought the earlier file back, this machine could not read what the others have written since.
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    def is_loaded(self, port: int) -> bool:
        written = self._path.stat().st_ctime
        for line in self._metrics(port):
            is_load = line.startswith("process_start_time_seconds ") or (
                line.startswith(_RELOADED) and 'status="success"' in line
            )
            if is_load and float(line.split()[-1]) > written:
                self._rewrites = 0
                return True
        # A server that read this text as it was starting reports no reload, until the text changes.
        if not 0 <= time.time() - written < _LONGEST_RELOAD_SECONDS:
            self.write(self.keys())
            self._rewrites += 1
        if self._rewrites > 1:
            raise Trouble(
                "the API server does not reload its keys, so raise controlPlane.revision to get one that does"
            )
        return False

"""Compresses and encrypts a stream with `age`."""

import subprocess
import zlib
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from .settings import TOOLS, Trouble

_PART_BYTES = 8 * 1024 * 1024


def find_age() -> str:
    command = ["sh", str(Path(__file__).with_name("get-age.sh")), TOOLS]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode:
        raise Trouble(f"`age` is not in {TOOLS}, and Debian's package cannot be had ({done.stderr.strip()[-300:]})")
    return f"{TOOLS}/age"


def encrypted(pieces: Iterable[bytes], age: str, recipient: str) -> Generator[bytes, None, None]:
    """Yields parts of equal size. It raises after the last one if the stream was not whole."""
    with (
        subprocess.Popen([age, "--recipient", recipient], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor(1) as thread,
    ):
        assert process.stdin and process.stdout
        feeding = thread.submit(_compress, pieces, process.stdin)
        try:
            while part := process.stdout.read(_PART_BYTES):
                yield part
            if status := process.wait(60):
                raise Trouble(f"`age` ended with status {status}")
            feeding.result()
        finally:
            process.kill()


def _compress(pieces: Iterable[bytes], output: IO[bytes]) -> None:
    gzip = zlib.compressobj(level=1, wbits=31)  # The lowest level leaves the processor to etcd.
    with output:
        output.writelines(map(gzip.compress, pieces))
        output.write(gzip.flush())

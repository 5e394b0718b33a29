"""Words for an exception that nothing has expected. The program, the plugin and the command all use them."""

import errno
import traceback
from pathlib import PurePath

_PACKAGES = ("clusterwright", "clusterwright_provider", "clusterwright_cli", "clusterwright_sandbox")
_MOST_FRAMES = 4
# When our own code raises one of these, Python has written its text, which names types and attributes but no value.
_WITHOUT_VALUES = (AttributeError, IndexError, NameError, TypeError, ZeroDivisionError)
_OF_THE_COMPUTER = {errno.EACCES, errno.EDQUOT, errno.EMFILE, errno.ENOMEM, errno.ENOSPC, errno.EPERM, errno.EROFS}


def describe_unexpected(error: BaseException, subject: str) -> str:
    """`subject` completes "failed on". Most exceptions' texts are left out, because they may quote a key or a reply."""
    if isinstance(error, OSError) and error.errno in _OF_THE_COMPUTER:
        path = f": {error.filename}" if error.filename else ""
        return f"Clusterwright failed on {subject} ({error.strerror}{path}). Put that right, and run the command again."
    frames = _frames(error)
    places = [place for place, is_ours, _ in frames[:-1] if is_ours][1 - _MOST_FRAMES :]
    places += [place for place, _, _ in frames[-1:]]
    text = _safe_text(error, *frames[-1][1:]) if frames else ""
    return "\n".join(
        [
            f"Clusterwright failed on {subject}, with an unexpected {type(error).__name__}{text and f' ({text})'}",
            *(f"  {'from' if index else 'at'} {place}" for index, place in enumerate(reversed(places))),
            "This is a fault of Clusterwright. It is safe to run the command again. If that fails too, report this "
            "message to Clusterwright's maintainers, with the output of `clusterwright --version`.",
        ]
    )


def passed_through_our_code(error: BaseException) -> bool:
    return any(is_ours for _, is_ours, _ in _frames(error))


def _frames(error: BaseException) -> list[tuple[str, bool, str]]:
    """Returns the place of each call, whether it is in our code, and its source line. The innermost comes last."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return [
        (
            f"{module or PurePath(frame.filename).name}:{frame.lineno} in {frame.name}",
            module.partition(".")[0] in _PACKAGES,
            frame.line or "",
        )
        for module, frame in zip(modules, traceback.extract_tb(error.__traceback__), strict=False)
    ]


def _safe_text(error: BaseException, is_ours: bool, line: str) -> str:
    if isinstance(error, OSError):  # urllib's errors have no number, and their file name is a URL, which may be signed.
        return ": ".join(str(part) for part in (error.strerror, error.filename) if part and error.errno)
    if isinstance(error, KeyError):  # A key that the source spells out is no secret.
        return next((f'"{key}"' for key in error.args if f'"{key}"' in line), "")
    return str(error) if isinstance(error, ImportError) or (is_ours and isinstance(error, _WITHOUT_VALUES)) else ""

"""File locks. The kernel drops one when its last holder ends, so none is ever stale."""

import fcntl
import weakref
from io import FileIO
from pathlib import Path

_opened: weakref.WeakSet[FileIO] = weakref.WeakSet()


def lock(path: Path, operation: int = fcntl.LOCK_EX) -> FileIO:
    """Wait for the lock. Closing the returned file releases it."""
    file = FileIO(path, "a+")
    _opened.add(file)
    try:
        fcntl.flock(file, operation)
    except BaseException:
        file.close()
        raise
    return file


def try_lock(path: Path, operation: int = fcntl.LOCK_EX) -> FileIO | None:
    try:
        return lock(path, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return None


def is_free(path: Path, operation: int = fcntl.LOCK_EX) -> bool:
    file = try_lock(path, operation)
    if file is not None:
        file.close()
    return file is not None


def close_inherited() -> None:
    """Call in a forked child, whose copies would keep the parent's locks held after the parent's end."""
    for file in list(_opened):
        file.close()

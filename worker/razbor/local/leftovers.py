"""Ending what is left of a server whose keeper or main process was killed."""

import contextlib
import time
from io import FileIO
from pathlib import Path

from razbor.contracts.errors import UnavailableError
from razbor.local.locks import try_lock

_POLL_SECONDS = 0.01
# Leftovers nearly always notice by themselves and end cleanly.
_GRACE_SECONDS = 2
_KILL_ROUNDS = 10
_PROGRAM_NAMES = ("postgres", "initdb", "redis-server", "valkey-server")


def lock_when_gone(server_lock: Path) -> FileIO:
    """Take a server's lock, killing any earlier processes of that server that do not end by themselves."""
    for _ in range(_KILL_ROUNDS):
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            if held := try_lock(server_lock):
                return held
            time.sleep(_POLL_SECONDS)
        _kill_holders(server_lock)
    raise UnavailableError(
        f"An earlier server process still holds {server_lock}. Find it with `lsof`, end it and try again."
    )


def _kill_holders(server_lock: Path) -> None:
    """Processes are known by the lock they have open, never by a saved id, which may have been reused."""
    import psutil  # Rarely needed, and the keeper must start quickly.

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            if process.name() in _PROGRAM_NAMES and any(
                file.path == str(server_lock) for file in process.open_files()
            ):
                process.kill()

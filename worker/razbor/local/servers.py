"""Attaching to a home's private Postgres and Redis, which run for as long as anyone is attached."""

import contextlib
import fcntl
import logging
import os
import socket
import subprocess
import sys
import threading
import time
from io import FileIO
from pathlib import Path
from typing import Self

from psycopg import pq

from razbor.contracts.errors import UnavailableError
from razbor.local.folders import (
    POSTGRES,
    POSTGRES_PORT,
    REDIS,
    SERVERS,
    Layout,
    gate_lock,
    servers_folder,
    socket_folder,
)
from razbor.local.leftovers import lock_when_gone
from razbor.local.locks import close_inherited, is_free, lock
from razbor.local.postgres import DATABASE, USER
from razbor.local.programs import postgres_program, redis_program

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.005
_WATCH_SECONDS = 0.5
_ANSWER_SECONDS = 2
# Long enough for Postgres to replay its log after a power cut.
_START_SECONDS = 180
_KEEPER_STARTS = 3
_TAIL_LINES = 8

os.register_at_fork(after_in_child=close_inherited)


class Servers:
    """One user's hold on the servers. `attach` makes it."""

    def __init__(self, layout: Layout, hold: FileIO) -> None:
        self.database_url = _postgres_url("postgresql+psycopg", layout)
        self.broker_url = f"redis+socket://{layout.socket(REDIS)}"
        self._layout = layout
        self._hold = hold
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="razbor-servers", daemon=True)
        self._watcher.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go. For the last user, this returns when the servers are gone."""
        if not self._hold.closed:
            self._closing.set()
            self._watcher.join()
            _leave(self._layout, self._hold)

    def _watch(self) -> None:
        """Replace a keeper that was killed."""
        failing = False
        # The lock file loses its last link when the home is deleted.
        while not self._closing.wait(_WATCH_SECONDS) and os.fstat(self._hold.fileno()).st_nlink:
            try:
                _revive_keeper(self._layout)
                failing = False
            except (UnavailableError, OSError) as error:
                # The cause, such as a full disk, may pass: say it once and keep trying.
                if not failing:
                    logger.warning("Cannot restart the private servers: %s", error)
                failing = True


def attach(home: Path) -> Servers:
    """Start the home's servers unless they run already, and return once both answer."""
    folder = servers_folder(home)
    try:
        with lock(gate_lock(folder)):
            layout = Layout(folder, socket_folder(folder))
            hold = lock(layout.users_lock, fcntl.LOCK_SH)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(_leave, layout, hold)
            _wait_until_ready(layout)
            on_failure.pop_all()
    except OSError as error:
        raise UnavailableError(
            f"Cannot start the private servers: {error}. "
            "Check that RAZBOR_HOME is on a local disk that is writable and has free space."
        ) from error
    return Servers(layout, hold)


def _wait_until_ready(layout: Layout) -> None:
    earlier_failures = {server: _last_failure(layout, server) for server in SERVERS}
    keeper_starts = 0
    deadline = time.monotonic() + _START_SECONDS
    while True:
        if _revive_keeper(layout):
            keeper_starts += 1
            # Installing the programs may have taken a while.
            deadline = time.monotonic() + _START_SECONDS
        if keeper_starts > _KEEPER_STARTS:
            raise _failure(layout, "keeper", "keeps exiting")
        silent = _first_silent(layout)
        if silent is None:
            return
        if _last_failure(layout, silent) != earlier_failures[silent]:
            raise _failure(layout, silent, "did not start")
        if time.monotonic() > deadline:
            raise _failure(layout, silent, f"did not answer in {_START_SECONDS} s")
        time.sleep(_POLL_SECONDS)


def _keeper_lives(layout: Layout) -> bool:
    # Asked with a shared lock, so that two who ask at once do not take each other for the keeper.
    return not is_free(layout.keeper_lock, fcntl.LOCK_SH)


def _revive_keeper(layout: Layout) -> bool:
    """Start a keeper if there is none, and say whether one was started."""
    if _keeper_lives(layout):
        return False
    with lock(gate_lock(layout.folder)):
        if _keeper_lives(layout):
            return False
        # A killed keeper's servers may still answer, but they are about to be replaced.
        layout.remove_sockets()
        home = layout.folder.parent
        paths = [layout.folder, layout.sockets, postgres_program(home, "postgres"), redis_program(home)]
        with lock(layout.keeper_lock) as held, layout.log("keeper").open("wb") as log:
            started = subprocess.run(
                [sys.executable, "-P", "-m", "razbor.local.keeper", *paths, str(held.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[held.fileno()],
                # Out of reach of the terminal's Ctrl-C: the servers must outlast the command's own clean-up.
                start_new_session=True,
            )
    if started.returncode > 0:
        raise _failure(layout, "keeper", "did not start")
    return True


def _leave(layout: Layout, hold: FileIO) -> None:
    hold.close()
    # With the home deleted there is nothing to wait on; the keeper notices that too.
    with contextlib.suppress(FileNotFoundError):
        while True:
            with lock(gate_lock(layout.folder)):
                if not is_free(layout.users_lock):
                    return
                if not _keeper_lives(layout):
                    for server in SERVERS:
                        lock_when_gone(layout.server_lock(server)).close()
                    layout.tidy_up()
                    return
            time.sleep(_POLL_SECONDS)


def _postgres_url(scheme: str, layout: Layout) -> str:
    return f"{scheme}://{USER}@/{DATABASE}?host={layout.sockets}&port={POSTGRES_PORT}"


def _first_silent(layout: Layout) -> str | None:
    try:
        with socket.socket(socket.AF_UNIX) as redis:
            redis.settimeout(_ANSWER_SECONDS)
            redis.connect(str(layout.socket(REDIS)))
            redis.sendall(b"PING\r\n")
            if not redis.recv(64).startswith(b"+PONG"):
                return REDIS
    except OSError:
        return REDIS
    address = f"{_postgres_url('postgresql', layout)}&connect_timeout={_ANSWER_SECONDS}"
    return None if pq.PGconn.ping(address.encode()) == pq.Ping.OK else POSTGRES


def _last_failure(layout: Layout, server: str) -> int | None:
    mark = layout.failure_mark(server)
    return mark.stat().st_mtime_ns if mark.exists() else None


def _failure(layout: Layout, name: str, what: str) -> UnavailableError:
    log = layout.log(name)
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    tail = "".join(f"  {line}\n" for line in lines[-_TAIL_LINES:] if line)
    return UnavailableError(
        f"razbor's private {name} process {what}. The end of {log}:\n{tail}"
        "Fix that (if it names no cause, check for a full disk) and try again, "
        "or set RAZBOR_DATABASE_URL and RAZBOR_BROKER_URL to servers of your own."
    )

"""The detached process that owns both servers, restarts them, and stops them when no user is left.

Every cold start waits for this module, so it imports only the standard library.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from razbor.local import postgres
from razbor.local.folders import POSTGRES, REDIS, Layout, gate_lock
from razbor.local.identity import Identity, end_with_parent, own_identity, postgres_identity
from razbor.local.leftovers import lock_when_gone
from razbor.local.locks import is_free, try_lock

LOG_BYTES = 1_000_000
_TICK_SECONDS = 0.025
_RESTART_SECONDS = 0.5
_STOP_SECONDS = 30


@dataclass
class _Server:
    name: str
    layout: Layout
    identity: Identity
    stop_signal: signal.Signals
    prepare: Callable[[postgres.Run], list[str]]
    process: subprocess.Popen[bytes] | None = None
    next_start: float = 0

    def tend(self) -> None:
        if self.process is not None and self.process.poll() is not None:
            self._note_exit(self.process.returncode)
            self.process = None
        if self.process is None and time.monotonic() >= self.next_start:
            self.next_start = time.monotonic() + _RESTART_SECONDS
            try:
                self._start()
            except subprocess.CalledProcessError as error:
                self._note_exit(error.returncode)
        _rotate(self.layout.log(self.name))

    def stop(self) -> None:
        if self.process is None:
            return
        self.process.send_signal(self.stop_signal)
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _start(self) -> None:
        with lock_when_gone(self.layout.server_lock(self.name)) as held:

            def run(command: list[str], script: bytes) -> None:
                step = self._spawn(command, held)
                step.communicate(script)
                if step.returncode:
                    raise subprocess.CalledProcessError(step.returncode, command)

            self.process = self._spawn(self.prepare(run), held)

    def _spawn(self, command: list[str], held: FileIO) -> subprocess.Popen[bytes]:
        def before_exec() -> None:
            self.identity.assume()
            end_with_parent(self.stop_signal)

        # The user's PG* variables are meant for some other Postgres.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        with self.layout.log(self.name).open("ab") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment | {"LC_ALL": "C", "TZ": "UTC"},
                pass_fds=[held.fileno()],
                preexec_fn=before_exec,
            )

    def _note_exit(self, code: int) -> None:
        # A server that was killed will start again. One that gave up by itself probably will not.
        if code > 0:
            self.layout.failure_mark(self.name).touch()


def _rotate(log: Path) -> None:
    # A full disk or a deleted log is no reason to stop the servers.
    with contextlib.suppress(OSError):
        if log.stat().st_size > LOG_BYTES:
            try:
                shutil.copyfile(log, log.with_suffix(".log.1"))
            finally:
                os.truncate(log, 0)


def _redis_command(layout: Layout, program: Path) -> list[str]:
    listening = ["--port", "0", "--unixsocket", str(layout.socket(REDIS)), "--unixsocketperm", "700"]
    # Postgres is the ledger, so nothing is saved.
    memory = ["--save", "", "--appendonly", "no", "--maxmemory-policy", "noeviction"]
    return [str(program), *listening, *memory]


def _keep(layout: Layout, servers: list[_Server], keeper_lock: FileIO) -> None:
    with contextlib.ExitStack() as ending:
        for server in reversed(servers):
            ending.callback(server.stop)
        # The lock file loses its last link when the home is deleted.
        while os.fstat(keeper_lock.fileno()).st_nlink:
            for server in servers:
                server.tend()
            time.sleep(_TICK_SECONDS)
            if gate := try_lock(gate_lock(layout.folder)):
                with gate:
                    if is_free(layout.users_lock):
                        # Whoever attaches now waits at the gate, and then finds no keeper.
                        ending.close()
                        layout.tidy_up()
                        keeper_lock.close()
                        return


def main() -> None:
    folder, sockets, postgres_program, redis_program = map(Path, sys.argv[1:5])
    keeper_lock = FileIO(int(sys.argv[5]))
    layout = Layout(folder, sockets)
    os.chdir(folder)
    os.umask(0o077)
    # If the caller ignored this signal, exit codes would be lost.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    identity = postgres_identity([folder, postgres_program])
    if identity is None:
        sys.exit("Postgres refuses root, and root cannot become another user here. Use an ordinary user.")
    # The caller waits for the parent alone, so it never has a child to reap.
    if os.fork():
        os._exit(0)
    # Redis has nothing to save, and a polite stop waits for its timer. SIGINT is Postgres's fast shutdown.
    redis_server = _Server(
        REDIS, layout, own_identity(), signal.SIGKILL, lambda _: _redis_command(layout, redis_program)
    )
    postgres_server = _Server(
        POSTGRES,
        layout,
        identity,
        signal.SIGINT,
        lambda run: postgres.prepare(layout, postgres_program, identity.owner, run),
    )
    _keep(layout, [redis_server, postgres_server], keeper_lock)


if __name__ == "__main__":
    main()

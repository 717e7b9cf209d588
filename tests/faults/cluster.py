"""A whole installation: private servers on a small disk, and workers that reach them through proxies."""

import errno
import os
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import redis

import private_servers
from faults.command import Command
from faults.proxy import Proxy
from processes import eventually
from razbor import Client
from razbor.contracts.settings import Settings
from razbor.local.folders import POSTGRES, REDIS, Layout, servers_folder, socket_folder
from razbor.store.database import run
from razbor.store.patience import despite_outages

_STOP_SECONDS = 15


class Worker(Command):
    """`razbor worker`, with a cable of its own to each server."""

    def __init__(self, folder: Path, settings: Settings, layout: Layout) -> None:
        # Short enough for a socket, wherever the folder is.
        self._sockets = Path(tempfile.mkdtemp(dir="/tmp"))
        own = Layout(folder, self._sockets)
        self.cables = {name: Proxy(own.socket(name), layout.socket(name)) for name in (POSTGRES, REDIS)}
        self.freezing = threading.Lock()
        urls = {
            name: getattr(settings, name).replace(str(layout.sockets), str(own.sockets))
            for name in ("database_url", "broker_url")
        }
        super().__init__(folder, settings.model_copy(update=urls), "worker")

    def close(self) -> None:
        super().close()
        for cable in self.cables.values():
            cable.close()
        shutil.rmtree(self._sockets, ignore_errors=True)


class Cluster(ExitStack):
    """With `disk_megabytes`, the home is a tmpfs of that size where this user may mount one."""

    def __init__(self, folder: Path, *, disk_megabytes: int = 0, **settings) -> None:
        super().__init__()
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True)
        self.workers: list[Worker] = []
        self._keeper_lock = threading.Lock()
        self._outages = 0
        with ExitStack() as held:
            self.has_own_disk = bool(disk_megabytes) and _mount(held, self.home, disk_megabytes)
            usual = {"embedder": "none", "precision": "fp32", "processes": 1, "threads": 1}
            self.client = held.enter_context(
                Client(Settings(home=self.home, **usual | settings), own_workers=False)
            )
            self.push(held.pop_all())
        self.settings = self.client.session.settings
        servers = servers_folder(self.home)
        self._layout = Layout(servers, socket_folder(servers))
        self.redis = self.enter_context(redis.Redis(unix_socket_path=str(self._layout.socket(REDIS))))

    def add_worker(self, **settings) -> Worker:
        folder = self.folder / f"worker-{len(self.workers)}"
        worker = Worker(folder, self.settings.model_copy(update=settings), self._layout)
        self.workers.append(self.enter_context(worker))
        return worker

    def sql(self, statement: str, **parameters) -> list[tuple]:
        def ask():
            with self.client.session.database.transaction() as connection:
                found = run(connection, statement, **parameters)
                return [tuple(row) for row in found] if found.returns_rows else []

        return despite_outages(ask)

    def server(self, name: str) -> psutil.Process:
        def alive():
            process = private_servers.main_process(self.home, name)
            with suppress(psutil.NoSuchProcess):
                return process if process and process.status() != "zombie" else None

        return eventually(alive)

    @contextmanager
    def outage(self, name: str, signal: int):
        """End a server with the signal, and hold back the keeper that would start it again."""
        while True:
            server = self.server(name)
            with suppress(psutil.NoSuchProcess), self._keeper_held(server.parent()):
                server.send_signal(signal)
                _await_end(server)
                yield
                return

    @contextmanager
    def _keeper_held(self, keeper: psutil.Process):
        with self._keeper_lock:
            self._outages += 1
            keeper.suspend()
        try:
            yield
        finally:
            with self._keeper_lock:
                self._outages -= 1
                if not self._outages:
                    keeper.resume()

    @contextmanager
    def full_disk(self):
        assert os.path.ismount(self.home), "only the cluster's own disk may be filled"
        with tempfile.TemporaryFile(dir=self.home, buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(2**20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            yield


def _await_end(server: psutil.Process) -> None:
    """A server that is only just starting can miss its signal. Then kill it, as an init system would."""
    deadline = time.monotonic() + _STOP_SECONDS
    eventually(lambda: _ended(server) or time.monotonic() > deadline)
    if not _ended(server):
        server.kill()
        eventually(lambda: _ended(server))


def _ended(process: psutil.Process) -> bool:
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


def _mount(held: ExitStack, folder: Path, megabytes: int) -> bool:
    line = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(line, capture_output=True).returncode:
        return False
    held.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
    return True

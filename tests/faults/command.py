"""A running `razbor` command with the harness injected, and the processes under it."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from faults import free_scorer, traps
from processes import RAZBOR, environment, eventually

# Every text that the suite sends has this word, which no escaping changes, beside its Russian ones.
SECRET = "sekret"
_LEAK = re.compile(f"{SECRET}|[а-я]")


class Command:
    def __init__(self, folder: Path, settings, *arguments) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.log = folder / "stderr.log"
        self._line = [RAZBOR, *map(str, arguments)]
        self._environment = environment(settings) | free_scorer.INJECTION | {"FAULTS_FOLDER": str(folder)}
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._line,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def finish(self) -> int:
        return self.process.wait(180)

    def family(self) -> list[psutil.Process]:
        """Its live descendants, orphans included. Private servers have a session of their own."""
        found = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                if os.getsid(pid) == self.process.pid and psutil.Process(pid).status() != "zombie":
                    found.append(psutil.Process(pid))
        return found

    def main(self, role: str = "score") -> psutil.Process:
        """The main process of its Celery worker that scores, or of the one that learns."""
        return eventually(lambda: self._find(lambda process: _has_argument(process, f"{role}-")))

    def child(self, role: str = "score") -> psutil.Process:
        def is_child(process):
            parent = process.parent()
            return parent and _has_argument(parent, f"{role}-") and _has_argument(process, "--billiard-fork")

        return eventually(lambda: self._find(is_child))

    def commits(self) -> list[str]:
        return traps.commits(self.folder)

    def _find(self, fits):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if fits(process):
                    return process
        return None


def _has_argument(process: psutil.Process, start: str) -> bool:
    return any(argument.startswith(start) for argument in process.cmdline())


def leaks(*folders: Path) -> list[str]:
    """The lines of any log under these folders that hold a citizen's text."""
    logs = [log for folder in folders for log in folder.rglob("*.log*")]
    assert logs
    lines = [line for log in logs for line in log.read_text(errors="replace").splitlines()]
    return [line for line in lines if _LEAK.search(line)]

"""Signals that a process sends itself just before or just after a commit, when a file tells it to.

Each command of a cluster has a folder of its own, which its children inherit in FAULTS_FOLDER.
"""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Engine, event

# A transaction is known by a statement in it.
COMMITS = {
    "submit": "INSERT INTO jobs",
    "claim": "attempts = attempts + 1",
    "record": "INSERT INTO decisions AS old",
    "answer": "UPDATE reviews SET replaced",
}
_ACTIONS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "kill-main": lambda: os.killpg(0, signal.SIGKILL),
    "freeze": lambda: os.killpg(0, signal.SIGSTOP),
}
_JOURNAL = "commits"


def arm(folder: Path, action: str, when: str, commit: str) -> Path:
    """The file is gone once the trap has sprung."""
    trap = folder / f"{when}.{commit}.{action}"
    trap.touch()
    return trap


def arm_many(folder: Path, action: str, when: str, commit: str, times: int) -> None:
    """Each process that is killed springs one."""
    for number in range(times):
        (folder / f"{when}.{commit}.{number}.{action}").touch()


def commits(folder: Path) -> list[str]:
    """What the command's processes have committed so far."""
    journal = folder / _JOURNAL
    return journal.read_text().split() if journal.exists() else []


def install(database) -> None:
    folder = Path(os.environ["FAULTS_FOLDER"])
    transaction = database.Database.transaction

    @event.listens_for(Engine, "before_cursor_execute")
    def note(connection, _cursor, statement, *_):
        connection.info.get("commits", set()).update(
            name for name, sign in COMMITS.items() if sign in statement
        )

    def spring(when, names):
        for name in names:
            for trap in folder.glob(f"{when}.{name}.*"):
                try:
                    trap.unlink()
                except FileNotFoundError:
                    # Another process was quicker.
                    continue
                _ACTIONS[trap.suffix[1:]]()

    @contextmanager
    def trapped(self):
        with transaction(self) as connection:
            names = connection.info["commits"] = set()
            yield connection
            del connection.info["commits"]
            spring("before", names)
        spring("after", names)
        for name in names:
            with (folder / _JOURNAL).open("a") as journal:
                journal.write(f"{name}\n")

    database.Database.transaction = trapped

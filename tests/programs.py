"""One installation of the server programs, shared by all the homes that tests create."""

import os
from pathlib import Path

import pytest

from razbor.local.programs import postgres_program, redis_program

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "razbor-tests"


def share_programs() -> None:
    """Install what this machine lacks, once, and put it on PATH for this process and its children."""
    for program in (postgres_program(CACHE, "postgres"), redis_program(CACHE)):
        if str(program.parent) not in os.get_exec_path():
            # Last, because conda-forge's folders also hold an openssl and other common tools.
            os.environ["PATH"] += os.pathsep + str(program.parent)


@pytest.fixture(scope="session")
def server_programs() -> None:
    share_programs()

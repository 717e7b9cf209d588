"""Watching and using a home's private servers from outside."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import kombu
import psutil
import psycopg
from kombu.exceptions import OperationalError

from razbor.local.servers import Servers

# A command that attaches, says so, and stays until its standard input ends.
USER = """
import pathlib, sys
from razbor.local.servers import attach
with attach(pathlib.Path(sys.argv[1])) as servers:
    print(servers.database_url, servers.broker_url, flush=True)
    sys.stdin.read()
"""


def processes(home: Path) -> list[psutil.Process]:
    """The keeper and everything that it started: all of them work inside the home."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(home.resolve()):
                found.append(process)
    return found


def main_process(home: Path, name: str) -> psutil.Process | None:
    """The `keeper`, or its child `postgres`, `redis` or `initdb`."""
    for process in processes(home):
        with contextlib.suppress(psutil.Error):
            if "razbor.local.keeper" in process.cmdline() and process.children():
                if name == "keeper":
                    return process
                for child in process.children():
                    if child.name().replace("valkey", "redis").startswith(name):
                        return child
    return None


def connect(servers: Servers) -> psycopg.Connection:
    return psycopg.connect(servers.database_url.replace("+psycopg", ""), autocommit=True)


def sql(servers: Servers, statement: str) -> object:
    with connect(servers) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def answer(servers: Servers) -> bool:
    with (
        contextlib.suppress(psycopg.OperationalError, OperationalError),
        kombu.Connection(servers.broker_url) as broker,
    ):
        broker.ensure_connection(max_retries=0)
        return sql(servers, "SELECT true")
    return False


@contextlib.contextmanager
def user(home: Path, script: str = USER, under: Sequence[str] = (), **options) -> Iterator[subprocess.Popen]:
    command = [*under, sys.executable, "-c", script, home]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        yield process

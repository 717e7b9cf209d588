"""The private Postgres: its data folder and its settings."""

import contextlib
import locale
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from razbor.local.folders import POSTGRES_PORT, Layout, data_folder

USER = DATABASE = "razbor"

# Runs a command to its end with the given standard input, as the server's user.
Run = Callable[[list[str], bytes], None]


def prepare(layout: Layout, program: Path, owner: int, run: Run) -> list[str]:
    """Make the data folder ready and return the server's command. No earlier server may be running."""
    data = data_folder(layout.folder)
    if not data.exists():
        _create(data, program, owner, run)
    if data.stat().st_uid != owner:
        _hand_over(data, owner)
    # Copying a home often loosens this mode, and Postgres then refuses to start.
    data.chmod(0o700)
    # After a reboot the ids in these files may be other processes', which Postgres would take for itself.
    (data / "postmaster.pid").unlink(missing_ok=True)
    (layout.sockets / f".s.PGSQL.{POSTGRES_PORT}.lock").unlink(missing_ok=True)
    settings = [f"--{name}={value}" for name, value in _settings(layout.sockets).items()]
    return [str(program), "-D", str(data), *settings]


def _settings(sockets: Path) -> dict[str, object]:
    cores = os.cpu_count() or 1
    return {
        "listen_addresses": "",
        "port": POSTGRES_PORT,
        "unix_socket_directories": sockets,
        "unix_socket_permissions": "0700",
        # A worker on every core with three connections each, and room for the web server and commands.
        "max_connections": 100 + 3 * cores,
        # Memory and cores are for the models.
        "shared_buffers": f"{min(max(128, 16 * cores), 1024)}MB",
        "max_parallel_workers_per_gather": 0,
        "jit": "off",
        # /dev/shm is small in containers, and systemd empties it when the user logs out.
        "dynamic_shared_memory_type": "mmap",
        # Error messages, their details and their statements can all quote a row. The client still gets them.
        "log_min_messages": "log",
        "log_min_error_statement": "panic",
        "log_error_verbosity": "terse",
        "log_checkpoints": "off",
    }


def _create(data: Path, program: Path, owner: int, run: Run) -> None:
    """Build it under another name, so that a killed first run leaves nothing half made."""
    draft = data.with_suffix(".new")
    if draft.exists():
        shutil.rmtree(draft)
    draft.mkdir()
    _hand_over(draft, owner)
    # Trust is safe: only the owner can reach the socket.
    access = [f"--username={USER}", "--auth-local=trust", "--auth-host=reject"]
    text = ["--encoding=UTF8", "--locale=C", f"--lc-ctype={_unicode_locale()}"]
    run([str(program.with_name("initdb")), "-D", str(draft), *access, *text], b"")
    single_user = [str(program), "--single", "-D", str(draft), "--exit_on_error=on", "postgres"]
    run(single_user, f"CREATE DATABASE {DATABASE}\n".encode())
    draft.rename(data)
    # Otherwise a power cut could undo the rename, and the next run would discard the data as a draft.
    parent = os.open(data.parent, os.O_RDONLY)
    os.fsync(parent)
    os.close(parent)


def _unicode_locale() -> str:
    """Under plain C, lower() and ILIKE know no Cyrillic."""
    for name in ("C.UTF-8", "en_US.UTF-8"):
        with contextlib.suppress(locale.Error):
            locale.setlocale(locale.LC_CTYPE, name)
            return name
    return "C"


def _hand_over(data: Path, owner: int) -> None:
    # The top folder goes last: its owner says that the rest is done.
    for path in (*data.rglob("*"), data):
        os.chown(path, owner, -1, follow_symlinks=False)

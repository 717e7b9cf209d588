"""Finding the server programs on this machine, and installing those that are missing."""

import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from razbor.contracts.errors import UnavailableError
from razbor.local.folders import INSTALLED_AT, data_folder, private_folder, servers_folder
from razbor.local.locks import lock

logger = logging.getLogger(__name__)

_OLDEST_POSTGRES = 14
_INSTALLED_POSTGRES = 18
_OLDEST_REDIS = 6
_POSTGRES_PROGRAMS = ("postgres", "initdb", "pg_dump", "pg_restore")
_VERSION_SECONDS = 10
# conda-forge's programs have room for 255 bytes of their own path.
_LONGEST_HOME_BYTES = 225
# Searched after PATH: cron's PATH is short, and most systems keep Postgres off it anyway.
USUAL_FOLDERS = (
    "usr/lib/postgresql/*/bin",  # Debian, Ubuntu, Astra
    "usr/pgsql-*/bin",  # Red Hat and its relatives
    "usr/lib/postgresql*/bin",  # SUSE
    "usr/libexec/postgresql*",  # Alpine
    "opt/pgpro/*/bin",
    "usr/local/pgsql/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
    "opt/homebrew/bin",
    "usr/local/bin",
    "usr/bin",
    "usr/sbin",
)


@dataclass(frozen=True)
class _Package:
    title: str
    folder: str
    conda_spec: str
    debian_name: str


# Valkey is Redis's fork under the BSD licence.
_VALKEY = _Package("Redis", "valkey", "valkey-server >=8", "redis-server")


def postgres_program(home: Path, name: str) -> Path:
    """`postgres`, `initdb`, `pg_dump` or `pg_restore`, of the major version that the home's data needs."""
    needed = _data_major(home)
    major = needed or _INSTALLED_POSTGRES
    package = _Package(
        title=f"Postgres {needed}, which made this home's data," if needed else "Postgres",
        folder=f"postgresql-{major}",
        conda_spec=f"postgresql {major}.*",
        debian_name=f"postgresql-{needed}" if needed else "postgresql",
    )
    return _find_or_install(home, lambda: _find_postgres(home, needed), package) / name


def redis_program(home: Path) -> Path:
    return _find_or_install(home, lambda: _find_redis(home), _VALKEY)


def _find_postgres(home: Path, needed: int | None) -> Path | None:
    for found in _candidates(home, "postgres"):
        # A link on PATH leads to the real folder, where the other programs are of the same version.
        folder = found.resolve().parent
        if all(_is_binary(folder / program) for program in _POSTGRES_PROGRAMS) and not _moved(folder.parent):
            major = _major(folder / "postgres")
            if major == needed or (needed is None and major >= _OLDEST_POSTGRES):
                return folder
    return None


def _find_redis(home: Path) -> Path | None:
    for name in ("redis-server", "valkey-server"):
        for found in _candidates(home, name):
            # Not resolved: Debian's is a link to redis-check-rdb, which goes by the name it is run under.
            if _major(found) >= _OLDEST_REDIS:
                return found
    return None


def _programs_folder(home: Path) -> Path:
    if len(bytes(home.resolve())) > _LONGEST_HOME_BYTES:
        home = Path.home() / ".cache" / "razbor"
    return private_folder(home, "programs")


def _moved(prefix: Path) -> bool:
    """conda-forge's Postgres works only at the path where it was installed."""
    record = prefix / INSTALLED_AT
    return record.exists() and record.read_bytes() != bytes(prefix)


def _data_major(home: Path) -> int | None:
    data = data_folder(servers_folder(home))
    if not data.exists():
        return None
    try:
        return int((data / "PG_VERSION").read_text())
    except (OSError, ValueError) as error:
        raise UnavailableError(
            f"{data} is damaged: its PG_VERSION cannot be read. "
            "Restore it from a backup, or move it away to start with an empty database."
        ) from error


def _candidates(home: Path, name: str) -> Iterator[Path]:
    def folders() -> Iterator[Path]:
        yield from sorted(_programs_folder(home).glob("[!.]*/bin"), reverse=True)
        yield from (Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute())
        for pattern in USUAL_FOLDERS:
            yield from sorted(Path("/").glob(pattern), reverse=True)

    return (folder / name for folder in folders() if _is_binary(folder / name))


def _is_binary(path: Path) -> bool:
    """A wrapper script may pick another version tomorrow, and may not pass signals on."""
    try:
        with path.open("rb") as file:
            return file.read(2) != b"#!" and os.access(path, os.X_OK)
    except OSError:
        return False


def _major(program: Path) -> int:
    """0 for a program that does not run."""
    try:
        said = subprocess.run([program, "--version"], capture_output=True, timeout=_VERSION_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return 0
    version = re.search(rb"(?:\) |v=)(\d+)", said)
    return int(version[1]) if version else 0


def _find_or_install(home: Path, find: Callable[[], Path | None], package: _Package) -> Path:
    if found := find():
        return found
    prefix = _programs_folder(home).resolve() / package.folder
    with lock(prefix.with_name("install.lock")) as held:
        # Another command may have installed it while this one waited.
        if found := find():
            return found
        logger.warning("%s is not on this machine. Installing it from conda-forge: %s", package.title, prefix)
        # A process of its own leaves no threads behind, and works under a running event loop.
        done = subprocess.run(
            [sys.executable, "-P", "-m", "razbor.local.installer", package.conda_spec, prefix],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[held.fileno()],
        )
    if found := find():
        return found
    cause = (done.stdout or done.stderr).decode(errors="replace").strip() or "its programs do not run here"
    raise UnavailableError(
        f"{package.title} is not on this machine, and installing it from conda-forge failed: {cause}\n"
        f"Install it yourself (`apt install {package.debian_name}` or the like) and try again. razbor needs "
        "the packages postgresql and redis-server, or else RAZBOR_DATABASE_URL and RAZBOR_BROKER_URL."
    )

"""Where the private servers keep their files, and who may see them."""

import hashlib
import os
import re
import shutil
import stat
import tempfile
from dataclasses import dataclass
from pathlib import Path

from razbor.contracts.errors import UnavailableError

POSTGRES, REDIS = SERVERS = ("postgres", "redis")
# A file in each installed package that holds the path it was installed at.
INSTALLED_AT = "installed-at"
# Only part of the socket's name: nothing listens on TCP.
POSTGRES_PORT = 5432
_SOCKET_NAMES = {POSTGRES: f".s.PGSQL.{POSTGRES_PORT}", REDIS: "redis.sock"}
# A socket's whole path must fit 103 bytes on macOS, and libpq, SQLAlchemy and Celery each give a meaning
# to some punctuation in it.
_FIT_FOR_SOCKETS = re.compile(r"[A-Za-z0-9_./-]{1,85}")
# Not TMPDIR, which differs between cron and a login shell.
_SHORT_ROOT = Path("/tmp")


@dataclass(frozen=True)
class Layout:
    """The files of one home's servers."""

    folder: Path
    sockets: Path

    @property
    def users_lock(self) -> Path:
        """Shared by everyone who is attached."""
        return self.folder / "users.lock"

    @property
    def keeper_lock(self) -> Path:
        """Held by the keeper for as long as it lives."""
        return self.folder / "keeper.lock"

    def server_lock(self, server: str) -> Path:
        """Inherited by every process of the server, so it is free only when all of them have ended."""
        return self.folder / f"{server}.lock"

    def failure_mark(self, server: str) -> Path:
        """Touched each time the server exits with an error. Empty, so that it works on a full disk."""
        return self.folder / f"{server}.failed"

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def socket(self, server: str) -> Path:
        return self.sockets / _SOCKET_NAMES[server]

    def remove_sockets(self) -> None:
        for server in SERVERS:
            self.socket(server).unlink(missing_ok=True)

    def tidy_up(self) -> None:
        """Remove what the stopped servers listened on."""
        if self.sockets == self.folder:
            self.remove_sockets()
        elif _is_ours(self.sockets):
            shutil.rmtree(self.sockets)


def gate_lock(folder: Path) -> Path:
    """Held while someone attaches, starts the keeper or stops the servers, so that these never overlap."""
    return folder / "gate.lock"


def data_folder(folder: Path) -> Path:
    return folder / "postgres"


def private_folder(home: Path, name: str) -> Path:
    """A folder in the home that only its owner can enter. A home that already exists keeps its mode."""
    folder = home.resolve() / name
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.stat()
        if found.st_uid != os.geteuid():
            raise UnavailableError(
                f"{folder} belongs to another user (uid {found.st_uid}). "
                "Run razbor as that user, or set RAZBOR_HOME to a folder of your own."
            )
        if found.st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise UnavailableError(
            f"Cannot use {folder}: {error.strerror}. Set RAZBOR_HOME to a folder that you can write to."
        ) from error
    return folder


def servers_folder(home: Path) -> Path:
    return private_folder(home, "servers")


def socket_folder(folder: Path) -> Path:
    """`folder` itself if sockets can live there, otherwise a short private one. Call under the gate lock."""
    if _FIT_FOR_SOCKETS.fullmatch(str(folder)):
        return folder
    name = f"razbor-{os.geteuid()}-{hashlib.sha256(bytes(folder)).hexdigest()[:20]}"
    usual = _SHORT_ROOT / name
    if _is_ours(usual):
        return usual
    for substitute in _SHORT_ROOT.glob(f"{name}-*"):
        if _is_ours(substitute):
            return substitute
    try:
        usual.mkdir(mode=0o700)
    except FileExistsError:
        # Someone else took the name. They cannot guess this one.
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=_SHORT_ROOT))
    return usual


def _is_ours(path: Path) -> bool:
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & 0o077

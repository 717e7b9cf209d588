"""Backup and restore, with Postgres's own programs."""

import os
import subprocess
from pathlib import Path

from sqlalchemy import make_url

from razbor.contracts.errors import ConflictError, InputError, RazborError
from razbor.contracts.settings import Settings
from razbor.files.blame import about_file
from razbor.files.writing import complete_or_absent
from razbor.local.programs import postgres_program
from razbor.store import schema
from razbor.store.catalog import tasks
from razbor.store.database import SCHEMA, Database
from razbor.store.service import workers


def back_up(settings: Settings, file: Path) -> None:
    """One consistent snapshot, taken while everything keeps running."""
    with about_file(str(file)), complete_or_absent(file) as draft:
        draft.touch(mode=0o600)
        _run(settings, "pg_dump", "--format=custom", f"--schema={SCHEMA}", f"--file={draft}")


def restore(settings: Settings, database: Database, file: Path) -> None:
    """Into an empty database only, so that a restore can never lose anything."""
    if not file.is_file():
        raise InputError(f"There is no file {file}.")
    with database.transaction() as connection:
        if tasks.every_version(connection) or workers.alive(connection):
            raise ConflictError(
                "This database holds tasks, or has workers. Restore into an empty one that nothing uses yet: "
                "a new RAZBOR_HOME, or a new database."
            )
        schema.drop(connection)
    try:
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        _run(settings, "pg_restore", *options, str(file.absolute()))
    finally:
        # The backup may be from an older razbor; and after a failure the database should be usable again.
        with database.transaction() as connection:
            schema.migrate(connection)


def _run(settings: Settings, program: str, *arguments: str) -> None:
    url = make_url(settings.database_url or "").set(drivername="postgresql")
    # Arguments are visible to every user of the machine; the environment is not.
    secret = {"PGPASSWORD": url.password} if url.password else {}
    address = url._replace(password=None).render_as_string()
    done = subprocess.run(
        [postgres_program(settings.home, program), "--no-password", f"--dbname={address}", *arguments],
        env=os.environ | secret,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RazborError(f"{program} failed: {done.stderr.strip()}")

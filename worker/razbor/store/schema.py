"""Which schema a database has, and bringing it up to date."""

from pathlib import Path

from sqlalchemy import Connection

from razbor.contracts.errors import RazborError
from razbor.store.database import SCHEMA, run

REVISION = "0004"
"""The newest migration. Naming it here spares every command the import of Alembic."""
MIGRATIONS = Path(__file__).with_name("migrations")


def revision(connection: Connection) -> str | None:
    if run(connection, "SELECT to_regclass('alembic_version')").scalar() is None:
        return None
    return run(connection, "SELECT version_num FROM alembic_version").scalar()


def _refuse_newer(found: str | None) -> None:
    if found is not None and found > REVISION:
        raise RazborError(
            f"The database has schema {found}, from a newer razbor; this one knows {REVISION}. Upgrade razbor."
        )


def check(connection: Connection) -> None:
    found = revision(connection)
    _refuse_newer(found)
    if found != REVISION:
        has = f"has the older schema {found}" if found else "has no razbor tables yet"
        raise RazborError(f"The database {has}. Run `razbor migrate`.")


def drop(connection: Connection) -> None:
    run(connection, f"DROP SCHEMA {SCHEMA} CASCADE")


def migrate(connection: Connection) -> None:
    """Safe to repeat, and to run from several machines at once."""
    if revision(connection) == REVISION:
        return
    from alembic import command
    from alembic.config import Config

    run(connection, "SELECT pg_advisory_xact_lock(hashtext('razbor.migrate'))")
    run(connection, f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
    _refuse_newer(revision(connection))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")

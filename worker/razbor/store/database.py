"""Connections to Postgres."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, cast

import orjson
import psycopg
from pydantic_core import from_json
from sqlalchemy import Connection, CursorResult, create_engine, event, make_url, text
from sqlalchemy.engine.interfaces import ExecutionContext
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.pool import ConnectionPoolEntry

from razbor.contracts.errors import InputError, UnavailableError

SCHEMA = "razbor"
MAX_ID = 2**63 - 1
_PAGE_ROWS = 2_000
# A connection that worked this recently is not tested again. No restart of Postgres is quicker.
_FRESH_SECONDS = 0.1

_CONNECT = {
    "connect_timeout": 5,
    # A cut cable must look like an error within seconds, not after TCP's quarter of an hour.
    "keepalives_idle": 5,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
    # Only on request. Plans depend on the job's size, so one prepared for a one-row job must not serve a million.
    "prepare_threshold": MAX_ID,
}
_SESSION = f"""
    SET search_path = {SCHEMA};
    -- A frozen process must not keep its locks.
    SET idle_in_transaction_session_timeout = '20s';
    SET application_name = 'razbor';
    -- Nor must a machine that was cut off: the server's own default waits two hours.
    SET tcp_keepalives_idle = 5;
    SET tcp_keepalives_interval = 3;
    SET tcp_keepalives_count = 3;
    -- Compiling costs more than any of these queries.
    SET jit = off;
    -- Several times quicker than the default on long rows, where the server has it.
    SELECT set_config(name, 'lz4', false) FROM pg_settings
    WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)
"""


class Database:
    """One per process."""

    def __init__(self, url: str) -> None:
        try:
            parsed = make_url(url)
        except (ArgumentError, ValueError):
            parsed = None
        if parsed is None or not parsed.drivername.startswith("postgres"):
            raise InputError("RAZBOR_DATABASE_URL must look like postgresql://user:password@host/database.")
        self.engine = create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args=_CONNECT,
            pool_use_lifo=True,
            pool_size=8,
            max_overflow=24,
            hide_parameters=True,
            json_deserializer=from_json,
        )
        event.listen(self.engine, "connect", _prepare_session)
        event.listen(self.engine, "checkin", _note_use)
        event.listen(self.engine, "checkout", self._test_if_idle)
        event.listen(self.engine, "do_execute", _execute)
        self._autocommit = self.engine.execution_options(isolation_level="AUTOCOMMIT")

    def _test_if_idle(self, connection: Any, entry: ConnectionPoolEntry, _proxy: object) -> None:
        if time.monotonic() - entry.info.get("used", time.monotonic()) > _FRESH_SECONDS:
            try:
                self.engine.dialect.do_ping(connection)
            except psycopg.Error as error:
                # The pool then opens another.
                raise DisconnectionError from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with outages(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def autocommit(self) -> Iterator[Connection]:
        """Spares a single statement two trips to the server."""
        with outages(), self._autocommit.connect() as connection:
            yield connection

    @contextmanager
    def try_lock(self, purpose: str, number: int = 0) -> Iterator[bool]:
        """Whether this process holds the lock, which dies with its connection."""
        with self.autocommit() as connection:
            try:
                sql = "SELECT pg_try_advisory_lock(hashtext(:name), CAST(:number AS int))"
                yield bool(run(connection, sql, name=f"razbor.{purpose}", number=number).scalar_one())
            finally:
                connection.invalidate()

    def close(self) -> None:
        self.engine.dispose()


def _prepare_session(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.execute(_SESSION)
    connection.commit()


def _note_use(connection: object, entry: ConnectionPoolEntry) -> None:
    if connection is not None:
        entry.info["used"] = time.monotonic()


def _execute(cursor: psycopg.Cursor[Any], sql: Any, parameters: Any, context: ExecutionContext) -> bool:
    cursor.execute(sql, parameters, prepare=context.execution_options.get("prepare", False))
    return True


@contextmanager
def outages() -> Iterator[None]:
    """Turn the failures that a later try may not meet into UnavailableError."""
    try:
        yield
    except PoolTimeoutError:
        raise UnavailableError("Postgres is too busy to give a connection. Try again.") from None
    except (DBAPIError, psycopg.Error) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if not isinstance(cause, psycopg.OperationalError | psycopg.errors.IdleInTransactionSessionTimeout):
            raise
        first_line = str(cause).partition("\n")[0]
        raise UnavailableError(f"Postgres is not available: {first_line}") from None


_statement = lru_cache(maxsize=512)(text)


def run(connection: Connection, sql: str, /, **parameters: object) -> CursorResult[*tuple[Any, ...]]:
    return connection.execute(_statement(sql), parameters)


def run_prepared(connection: Connection, sql: str, /, **parameters: object) -> CursorResult[*tuple[Any, ...]]:
    """For a frequent query on small tables, which takes longer to plan than to run."""
    return connection.execute(_statement(sql), parameters, execution_options={"prepare": True})


def copy(connection: Connection, target: str, rows: Iterable[Sequence[object]]) -> None:
    """Stream rows into `target`, a table with its column list."""
    driver = cast(psycopg.Connection[Any], connection.connection.driver_connection)
    try:
        with driver.cursor().copy(f"COPY {target} FROM STDIN") as stream:
            for row in rows:
                stream.write_row(row)
    finally:
        # SQLAlchemy does not see this statement, so it has to be told of a broken connection.
        if driver.closed:
            connection.invalidate()


def pages(connection: Connection, select: str) -> Iterator[Sequence[Any]]:
    """A large result, a page at a time. Read it to its end before asking for another."""
    run(connection, f"DECLARE paged CURSOR FOR {select}")
    while page := run(connection, f"FETCH {_PAGE_ROWS} FROM paged").all():
        yield page
    run(connection, "CLOSE paged")


def dumps(value: object) -> str:
    """JSON for a parameter. Many rows travel fastest as one document; NaN becomes null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def skip_the_disk(connection: Connection) -> None:
    """Commit without waiting for the disk, for what its caller can simply ask again after a crash."""
    run(connection, "SET LOCAL synchronous_commit = off")

"""Jobs, and the messages that should be on their way for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, NotFoundError
from razbor.contracts.job import Lane
from razbor.contracts.keys import Reach
from razbor.store.database import MAX_ID, dumps, run
from razbor.store.ledger import reach as within


@dataclass(frozen=True)
class StoredJob:
    id: int
    key: str | None
    digest: str | None
    version_id: int
    """0 for a System One call."""
    call: dict[str, Any] | None
    lane: Lane
    total: int
    erased: int
    remaining: int
    baton: int
    screened: bool
    error: str | None
    created_at: datetime
    cancelled_at: datetime | None


@dataclass(frozen=True)
class Baton:
    """The one message that a job needs: whoever takes it claims rows and passes it on."""

    job_id: int
    lane: Lane
    number: int


_FIELDS = ", ".join(StoredJob.__dataclass_fields__).replace("version_id", "coalesce(version_id, 0)")
# LIMIT keeps this one look-up a job, and not a scan of every pending row.
_DUE = """lane = :lane AND (
    SELECT true FROM pending WHERE job_id = j.id AND (lease_until IS NULL OR lease_until < now())
    ORDER BY position LIMIT 1)"""


def _select(connection: Connection, rest: str, **parameters: object) -> list[StoredJob]:
    return [StoredJob(*row) for row in run(connection, f"SELECT {_FIELDS} FROM jobs j {rest}", **parameters)]


def by_id(connection: Connection, job_id: int, *, lock: bool = False) -> StoredJob:
    rest = "WHERE id = :id" + (" FOR NO KEY UPDATE" if lock else "")
    found = _select(connection, rest, id=job_id) if 0 < job_id <= MAX_ID else []
    if not found:
        raise NotFoundError(f"There is no job {job_id}.")
    return found[0]


def by_key(connection: Connection, key: str, sender: str | None) -> StoredJob | None:
    """Of that sender. Those who may read every job share their keys, and have no name."""
    found = _select(connection, "WHERE key = :key AND sender = :sender", key=key, sender=sender or "")
    return found[0] if found else None


def find(connection: Connection, name: int | str, reach: Reach) -> StoredJob | None:
    """By its number or its idempotency key. Where senders share a key, one with no name comes first."""
    if isinstance(name, int) and not 0 < name <= MAX_ID:
        return None
    column = "id" if isinstance(name, int) else "key"
    rest = f"WHERE {column} = :name AND {within.of_known_jobs(reach)} ORDER BY sender"
    found = _select(connection, rest, name=name, **within.parameters(reach))
    if len(found) > 1 and found[0] != by_key(connection, str(name), None):
        numbers = ", ".join(str(job.id) for job in found[:10])
        raise ConflictError(
            f"Several producers have used the key {name!r}. Name the job by its number: {numbers}."
        )
    return found[0] if found else None


def latest(connection: Connection, limit: int, reach: Reach) -> list[StoredJob]:
    """Running jobs first, then the newest."""
    if reach.rows_only:
        return []
    seen, values = f"WHERE {within.of_jobs(reach)}", within.parameters(reach)
    running = _select(connection, f"{seen} AND remaining > 0 ORDER BY id LIMIT :n", n=limit, **values)
    done = _select(connection, f"{seen} AND remaining = 0 ORDER BY id DESC LIMIT :n", n=limit, **values)
    return (running + done)[:limit]


def begin(connection: Connection, version_id: int, key: str | None, sender: str | None) -> int | None:
    """Add an empty job, or return None if the key is taken. Waits for a rival that holds the key."""
    return run(
        connection,
        """INSERT INTO jobs (key, sender, version_id, lane) VALUES (:key, :sender, :version, 'bulk')
           ON CONFLICT (key, sender) DO NOTHING RETURNING id""",
        key=key,
        sender=sender or "",
        version=version_id,
    ).scalar()


def begin_call(connection: Connection, call: dict[str, Any]) -> int:
    sql = "INSERT INTO jobs (call, lane) VALUES (CAST(:call AS json), 'interactive') RETURNING id"
    return int(run(connection, sql, call=dumps(call)).scalar_one())


def enqueue(
    connection: Connection, job_id: int, questions: int, digest: str, lane: Lane, columns: Sequence[str]
) -> StoredJob:
    """Queue every row of a new job, with a decision for each of its questions."""
    queued = run(
        connection,
        f"""
        WITH queued AS (
            INSERT INTO pending (job_id, position) SELECT job_id, position FROM rows WHERE job_id = :id
            RETURNING position
        ), asked AS (
            INSERT INTO decisions (job_id, position, slot)
            SELECT :id, position, generate_series(0, CAST(:questions AS int) - 1) FROM queued
        ), counted AS (SELECT count(*) AS n FROM queued)
        UPDATE jobs SET digest = :digest, lane = :lane, columns = CAST(:columns AS json), total = n, remaining = n,
                        active_at = clock_timestamp()
        FROM counted WHERE id = :id RETURNING {_FIELDS}
        """,
        id=job_id,
        questions=questions,
        digest=digest,
        lane=lane,
        columns=dumps(columns),
    )
    return StoredJob(*queued.one())


def columns(connection: Connection, job_id: int) -> list[str]:
    return list(run(connection, "SELECT columns FROM jobs WHERE id = :id", id=job_id).scalar_one())


def count_down(connection: Connection, job_id: int, rows: int) -> None:
    run(
        connection,
        "UPDATE jobs SET remaining = remaining - :rows, active_at = now(), error = NULL WHERE id = :id",
        rows=rows,
        id=job_id,
    )


def set_error(connection: Connection, job_id: int, error: str | None) -> None:
    run(connection, "UPDATE jobs SET error = :error WHERE id = :id", error=error, id=job_id)


def block_all(connection: Connection, job: StoredJob, error: str) -> None:
    """Give the error to this job, and to every running one of its version."""
    run(
        connection,
        """UPDATE jobs SET error = :error WHERE id = ANY(ARRAY(
               SELECT id FROM jobs WHERE (id = :job OR version_id = :version) AND remaining > 0
               FOR NO KEY UPDATE SKIP LOCKED))""",
        error=error,
        job=job.id,
        version=job.version_id,
    )


def set_cancelled(connection: Connection, job_id: int, *, cancelled: bool) -> None:
    run(
        connection,
        "UPDATE jobs SET cancelled_at = CASE WHEN :cancelled THEN now() END WHERE id = :id",
        cancelled=cancelled,
        id=job_id,
    )


def _new_batons(connection: Connection, condition: str, limit: int, **parameters: object) -> list[Baton]:
    found = run(
        connection,
        f"""
        UPDATE jobs SET baton = baton + 1, active_at = now() WHERE id = ANY(ARRAY(
            SELECT id FROM jobs j WHERE remaining > 0 AND {condition}
            ORDER BY active_at LIMIT :limit FOR NO KEY UPDATE SKIP LOCKED))
        RETURNING id, lane, baton
        """,
        limit=limit,
        **parameters,
    )
    return sorted((Baton(*row) for row in found), key=lambda baton: baton.job_id)


def new_baton(connection: Connection, job_id: int) -> list[Baton]:
    """A fresh message for the job, or none if it has nothing left to do."""
    return _new_batons(connection, "id = :id", 1, id=job_id)


def batons_for_version(connection: Connection, version_id: int, limit: int) -> list[Baton]:
    return _new_batons(connection, "version_id = :version", limit, version=version_id)


def batons_for_stalled(connection: Connection, lane: Lane, quiet: timedelta, limit: int) -> list[Baton]:
    """Fresh messages for jobs that have due rows and have not moved for a while."""
    return _new_batons(connection, f"active_at < now() - :quiet AND {_DUE}", limit, lane=lane, quiet=quiet)


def count_due(connection: Connection, lane: Lane) -> int:
    """How many of the lane's jobs have rows that nobody holds, and so need a message."""
    found = run(connection, f"SELECT count(*) FROM jobs j WHERE remaining > 0 AND {_DUE}", lane=lane)
    return int(found.scalar_one())


def erase(connection: Connection, job_id: int) -> None:
    run(connection, "DELETE FROM jobs WHERE id = :id", id=job_id)


def erase_abandoned(connection: Connection, age: timedelta) -> None:
    """System One calls whose caller died before it could erase them."""
    run(connection, "DELETE FROM jobs WHERE call IS NOT NULL AND created_at < now() - :age", age=age)

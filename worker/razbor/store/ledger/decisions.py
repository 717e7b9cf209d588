"""Results: one per row."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from pydantic_core import from_json
from sqlalchemy import Connection, Row

from razbor.contracts.result import Status
from razbor.store.database import dumps, run


class StoredResult(NamedTuple):
    """A row as it is given back, with its result."""

    position: int
    external_id: str | None
    options: dict[str, str] | None
    cells_json: str
    status: Status
    choice: str | None
    confidence: float | None
    keys: list[str] | None
    probabilities: list[float | None] | None
    score: float | None
    reason: str | None
    answer: str | None
    calibration: int | None
    path: str | None

    @property
    def cells(self) -> dict[str, Any]:
        """Parsed when asked for: a page of large rows, all parsed, would keep the garbage collector busy."""
        return cast(dict[str, Any], from_json(self.cells_json))


def save(connection: Connection, job_id: int, results: Sequence[Mapping[str, object]]) -> None:
    """Store results given as mappings of column to value. The revision rises when the status changes."""
    run(
        connection,
        """
        INSERT INTO results AS old (job_id, position, status, choice, confidence, keys, probabilities, scores,
                                    score, reason, answer, calibration, path, tokens)
        SELECT :job, * FROM json_to_recordset(CAST(:results AS json)) AS new (
            position int, status text, choice text, confidence real, keys text[], probabilities real[],
            scores real[], score real, reason text, answer text, calibration int, path text, tokens int)
        ON CONFLICT (job_id, position) DO UPDATE SET
            status = excluded.status, choice = excluded.choice, confidence = excluded.confidence,
            keys = excluded.keys, probabilities = excluded.probabilities, scores = excluded.scores,
            score = excluded.score, reason = excluded.reason, answer = excluded.answer,
            calibration = excluded.calibration, path = excluded.path, tokens = excluded.tokens,
            revision = old.revision + (old.status <> excluded.status)::int
        """,
        job=job_id,
        results=dumps(results),
    )


def settle(
    connection: Connection, job_id: int, position: int, answer: str | None, reason: str | None
) -> None:
    """Record a person's answer or, with none, put the row back in review."""
    run(
        connection,
        """UPDATE results SET status = :status, answer = :answer, reason = :reason, revision = revision + 1
           WHERE job_id = :job AND position = :position""",
        status="review" if answer is None else "reviewed",
        answer=answer,
        reason=reason,
        job=job_id,
        position=position,
    )


def still_accepted(connection: Connection, job_id: int, positions: Sequence[int]) -> set[int]:
    found = run(
        connection,
        """SELECT position FROM results
           WHERE job_id = :job AND position = ANY(CAST(:positions AS int[])) AND status = 'accepted'""",
        job=job_id,
        positions=positions,
    )
    return set(found.scalars())


def cancel(connection: Connection, job_id: int, positions: Sequence[int]) -> list[int]:
    """Cancel those of the rows that have no answer, and return them."""
    cancelled = run(
        connection,
        """
        INSERT INTO results AS old (job_id, position, status)
        SELECT :job, unnest(CAST(:positions AS int[])), 'cancelled'
        ON CONFLICT (job_id, position) DO UPDATE SET status = 'cancelled', reason = NULL, revision = old.revision + 1
        WHERE old.status IN ('queued', 'review')
        RETURNING position
        """,
        job=job_id,
        positions=positions,
    )
    return list(cancelled.scalars())


def reopen(connection: Connection, job_id: int) -> list[int]:
    """Mark the job's failed and cancelled rows as queued, and return them."""
    reopened = run(
        connection,
        """UPDATE results SET status = 'queued', reason = NULL
           WHERE job_id = :job AND status IN ('failed', 'cancelled') RETURNING position""",
        job=job_id,
    )
    return list(reopened.scalars())


def context(connection: Connection, job_id: int, position: int) -> Row[*tuple[Any, ...]]:
    """A row's `text`, `question`, `options` and `reading`."""
    sql = "SELECT text, question, options, reading FROM rows WHERE job_id = :job AND position = :position"
    return run(connection, sql, job=job_id, position=position).one()


def one(connection: Connection, job_id: int, position: int) -> StoredResult:
    return page(connection, job_id, position, position + 1)[0]


def page(connection: Connection, job_id: int, start: int, stop: int) -> list[StoredResult]:
    """By position. Arrays come as JSON, which is the quickest to read."""
    found = run(
        connection,
        """SELECT r.position, external_id, options, cells::text, coalesce(status, 'queued'), choice, confidence,
                  to_json(keys), to_json(probabilities), score, reason, answer, calibration, path
           FROM rows r LEFT JOIN LATERAL (
               SELECT * FROM results WHERE job_id = r.job_id AND position = r.position LIMIT 1) s ON true
           WHERE r.job_id = :job AND r.position >= :start AND r.position < :stop ORDER BY r.position""",
        job=job_id,
        start=start,
        stop=stop,
    )
    return list(map(StoredResult._make, found))


def find(
    connection: Connection, external_id: str, task_id: int | None, job_id: int | None, position: int | None
) -> list[tuple[int, int]]:
    """Job and position of the newest few rows that the producer calls by this id."""
    found = run(
        connection,
        """
        SELECT r.job_id, r.position
        FROM rows r JOIN jobs j ON j.id = r.job_id JOIN versions v ON v.id = j.version_id
        WHERE r.external_id = :id AND NOT j.transient
          AND v.task_id = coalesce(:task, v.task_id) AND j.id = coalesce(:job, j.id)
          AND r.position = coalesce(:position, r.position)
        ORDER BY r.job_id DESC, r.position LIMIT 10
        """,
        id=external_id,
        task=task_id,
        job=job_id,
        position=position,
    )
    return [(job, position) for job, position in found]


def tally(connection: Connection, job_id: int) -> list[tuple[Status, str | None, int]]:
    """How many results the job has by status and, for rows in review, by reason."""
    found = run(
        connection,
        """SELECT status, CASE status WHEN 'review' THEN reason END, count(*)
           FROM results WHERE job_id = :job GROUP BY 1, 2 ORDER BY 3 DESC""",
        job=job_id,
    )
    return [(status, reason, count) for status, reason, count in found]


def failures(connection: Connection, job_id: int, limit: int) -> list[str]:
    found = run(
        connection,
        "SELECT reason FROM results WHERE job_id = :job AND status = 'failed' ORDER BY position LIMIT :limit",
        job=job_id,
        limit=limit,
    )
    return list(found.scalars())


def recent(connection: Connection, version_id: int, limit: int) -> Sequence[Any]:
    """Confidence, calibration and status of the version's newest decided rows."""
    return run(
        connection,
        """
        SELECT s.* FROM (SELECT id FROM jobs WHERE version_id = :version AND NOT transient ORDER BY id DESC) j
        CROSS JOIN LATERAL (
            SELECT confidence, calibration, status FROM results
            WHERE job_id = j.id AND confidence IS NOT NULL ORDER BY position DESC LIMIT :limit) s
        LIMIT :limit
        """,
        version=version_id,
        limit=limit,
    ).all()

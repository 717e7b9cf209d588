"""The queries that erase. `mark` comes first; the rest act on what it marked, in the same transaction."""

from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.purge import Purge
from razbor.store.database import pages, run

_OLD_ENOUGH = "{} < coalesce(now() - CAST(:age AS interval), 'infinity')"


def mark(connection: Connection, purge: Purge, task_id: int | None) -> tuple[int, int]:
    """Mark the rows and the imported labels to erase. Returns the rows marked, and those spared."""
    wanted = {"age": purge.older_than, "job": purge.job, "id": purge.row_id, "task": task_id}
    run(
        connection,
        """CREATE TEMPORARY TABLE doomed_rows (job_id bigint, position int, task_id bigint) ON COMMIT DROP;
           CREATE TEMPORARY TABLE doomed_labels (id bigint PRIMARY KEY) ON COMMIT DROP""",
    )
    jobs_wanted = f"""{_OLD_ENOUGH.format("j.created_at")} AND j.id = coalesce(:job, j.id)
                      AND v.task_id = coalesce(:task, v.task_id)"""
    matched = run(
        connection,
        f"""INSERT INTO doomed_rows SELECT r.job_id, r.position, v.task_id
            FROM rows r JOIN jobs j ON j.id = r.job_id JOIN versions v ON v.id = j.version_id
            WHERE {jobs_wanted} AND (CAST(:id AS text) IS NULL OR r.external_id = :id)""",
        **wanted,
    ).rowcount
    run(connection, "ANALYZE doomed_rows")
    # Workers and corrections take this lock too, so the marked rows now stand still.
    run(
        connection,
        "SELECT FROM jobs WHERE id IN (SELECT job_id FROM doomed_rows) ORDER BY id FOR NO KEY UPDATE",
    )
    spared = 0
    if purge.spares_unfinished:
        spared = run(
            connection,
            """DELETE FROM doomed_rows d WHERE EXISTS (
                   SELECT FROM decisions s WHERE (s.job_id, s.position) = (d.job_id, d.position)
                                             AND s.state IN ('queued', 'review'))""",
        ).rowcount
    run(
        connection,
        f"""INSERT INTO doomed_labels
            SELECT id FROM labels JOIN doomed_rows USING (job_id, position)
            -- Each import of one request is a fact of its own, and they go together.
            UNION SELECT same.id FROM labels l JOIN labels same USING (task_id, digest)
            WHERE l.job_id IS NULL AND same.job_id IS NULL AND CAST(:job AS bigint) IS NULL
              AND (same.external_id IS NULL OR same.external_id = l.external_id)
              AND {_OLD_ENOUGH.format("least(l.dated, l.stored_at)")}
              AND task_id = coalesce(:task, task_id) AND (CAST(:id AS text) IS NULL OR l.external_id = :id)""",
        **wanted,
    )
    return matched - spared, spared


def mark_copies(connection: Connection, digests: Sequence[UUID], texts: Sequence[str]) -> None:
    """Imported labels with a marked row's text, in any task. Another row's own label belongs to that row, and stays."""
    run(
        connection,
        """INSERT INTO doomed_labels
           -- Naming every task lets the index be used.
           SELECT id FROM labels WHERE job_id IS NULL AND task_id IN (SELECT id FROM tasks) AND digest = ANY(:digests)
           -- With another reading, the same text has another digest.
           UNION SELECT id FROM labels WHERE job_id IS NULL AND parsed IS NOT NULL
                                         AND text IN (SELECT unnest(CAST(:texts AS text[])))
           ON CONFLICT DO NOTHING""",
        digests=list(digests),
        texts=list(texts),
    )


def mark_other_ids(connection: Connection) -> None:
    """The marked imported labels' texts, under whatever other ids they were imported."""
    run(
        connection,
        """INSERT INTO doomed_labels
           SELECT DISTINCT same.id FROM doomed_labels JOIN labels l USING (id) JOIN labels same USING (task_id, digest)
           WHERE l.job_id IS NULL AND same.job_id IS NULL ON CONFLICT DO NOTHING""",
    )


def distinct_texts(connection: Connection) -> int:
    """A copy that was distorted for training is not another person's."""
    sql = """SELECT count(DISTINCT coalesce(nullif(text, ''), parsed ->> 'identity')) FROM (
                  SELECT text, parsed FROM rows JOIN doomed_rows USING (job_id, position)
                  UNION ALL SELECT text, parsed FROM labels JOIN doomed_labels USING (id)
                            WHERE parsed IS NULL OR source <> 'example') t"""
    return int(run(connection, sql).scalar_one())


def marked_rows(connection: Connection) -> Iterator[Sequence[Any]]:
    """Pages of `task_id`, `text`, `question`, `options`, `parsed` and `clues`."""
    return pages(
        connection,
        "SELECT task_id, text, question, options, parsed, clues FROM rows JOIN doomed_rows USING (job_id, position)",
    )


def marked_labels(connection: Connection) -> Iterator[Sequence[Any]]:
    return pages(
        connection,
        "SELECT task_id, text, question, options, parsed, clues FROM labels JOIN doomed_labels USING (id)",
    )


def erase_scores(connection: Connection, digests: Sequence[str]) -> int:
    sql = "DELETE FROM scores WHERE digest = ANY(CAST(:digests AS uuid[]))"
    return run(connection, sql, digests=list(digests)).rowcount


def erase_labels(connection: Connection) -> dict[int, int]:
    """By task, the labelled texts erased. A task also counts if a marked row was once its label, and undone."""
    erased = run(
        connection,
        """
        WITH erased AS (DELETE FROM labels WHERE id IN (SELECT id FROM doomed_labels) RETURNING task_id, digest)
        SELECT task_id, count(DISTINCT digest) AS labels FROM (
            SELECT task_id, digest FROM erased
            UNION ALL SELECT task_id, NULL FROM doomed_rows JOIN events USING (job_id, position) WHERE actor IS NOT NULL
        ) touched GROUP BY task_id
        """,
    )
    return {row.task_id: int(row.labels) for row in erased}


def taint(connection: Connection, task_ids: list[int]) -> None:
    """Call it after `erase_rows`: an answer holds its review while it waits for its task."""
    sql = "UPDATE tasks SET purges = purges + 1, label_changes = label_changes + 1 WHERE id = ANY(:tasks)"
    run(connection, sql, tasks=task_ids)


def erase_rows(connection: Connection, purge: Purge) -> int:
    """Erase the marked rows with their decisions, reviews and events. Returns the jobs that went with them."""
    run(
        connection,
        """
        UPDATE jobs j SET erased = erased + gone.rows, remaining = remaining - gone.queued
        FROM (SELECT job_id, count(*) AS rows, count(p.attempts) AS queued
              FROM doomed_rows LEFT JOIN pending p USING (job_id, position) GROUP BY job_id) gone
        WHERE j.id = gone.job_id
        """,
    )
    run(
        connection,
        "DELETE FROM rows r USING doomed_rows d WHERE (r.job_id, r.position) = (d.job_id, d.position)",
    )
    return run(
        connection,
        "DELETE FROM jobs WHERE erased = total AND (id = :job OR id IN (SELECT job_id FROM doomed_rows))",
        job=purge.job,
    ).rowcount


def rejected_bodies(connection: Connection, purge: Purge) -> list[tuple[int, str]]:
    """The rejected messages that are old enough. They belong to no job."""
    if purge.job is not None:
        return []
    sql = f"SELECT id, body FROM rejected_messages WHERE {_OLD_ENOUGH.format('received_at')}"
    return [(message_id, body) for message_id, body in run(connection, sql, age=purge.older_than)]


def replace_rejected(connection: Connection, message_id: int, body: str | None) -> None:
    """With no body, the message goes altogether."""
    change = "DELETE FROM rejected_messages" if body is None else "UPDATE rejected_messages SET body = :body"
    run(connection, f"{change} WHERE id = :id", body=body, id=message_id)


_TAINTED = "c.state IS NOT NULL AND c.purges < t.purges"


def tainted(connection: Connection, task_id: int) -> int:
    """Calibrations fitted before the task's last purge."""
    sql = f"""SELECT count(DISTINCT number) FROM calibrations c JOIN tasks t ON t.id = c.task_id
              WHERE t.id = :id AND {_TAINTED}"""
    return int(run(connection, sql, id=task_id).scalar_one())


def retire(connection: Connection) -> None:
    """Erase the state of tainted calibrations, once the fit that replaces them is over, however it ended."""
    run(
        connection,
        f"""
        WITH retired AS (
            UPDATE calibrations c SET state = NULL FROM tasks t, versions v
            WHERE t.id = c.task_id AND v.id = c.version_id AND v.fits_done = v.fits_wanted AND {_TAINTED}
            RETURNING c.version_id, c.number
        ), unfitted AS (
            UPDATE versions v SET calibration = NULL, changes_fitted = 0 FROM retired
            WHERE v.id = retired.version_id AND v.calibration = retired.number RETURNING v.id)
        UPDATE learners SET labels_fitted = 0, fair_fitted = 0 WHERE version_id IN (SELECT id FROM unfitted)
        """,
    )

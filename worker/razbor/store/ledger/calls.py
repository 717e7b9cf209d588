"""What System One calls keep in the ledger while they last."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.model import ModelRef
from razbor.contracts.task import Task
from razbor.store.catalog import tasks
from razbor.store.database import run

# No user can write a name with a leading space, and with no current version it is in no list.
_TASK_NAME = " system one"


def version_id(connection: Connection, task: Task, model: ModelRef) -> int:
    """The hidden version under which this model answers questions of the task's type."""
    return tasks.add_version(connection, _TASK_NAME, task, model, f"{task.type} {model}")


def skip_the_disk(connection: Connection) -> None:
    """Commit without waiting for the disk: if Postgres crashes, the caller simply asks again."""
    run(connection, "SET LOCAL synchronous_commit = off")


def progress(connection: Connection, job_ids: list[int]) -> Sequence[Any]:
    """A line for each row of the jobs, in order: the job's error, and the result if there is one."""
    return run(
        connection,
        """
        SELECT j.error, s.status, s.reason, s.probabilities, s.tokens
        FROM jobs j CROSS JOIN generate_series(0, j.total - 1) AS p (position)
        LEFT JOIN LATERAL (SELECT * FROM results WHERE job_id = j.id AND position = p.position LIMIT 1) s ON true
        WHERE j.id = ANY(CAST(:jobs AS bigint[])) ORDER BY j.id, p.position
        """,
        jobs=job_ids,
    ).all()

"""The facts behind labels."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from razbor.labels.facts import Fact
from razbor.store.catalog.tasks import Version
from razbor.store.database import copy, dumps, pages, run
from razbor.store.ledger.places import Place

_CONTENT = ("text", "question", "options", "parsed")
_WRITTEN = Fact._fields[: Fact._fields.index("stored_at")]
_SORTED_ROWS = 1_000_000


def add(connection: Connection, task_id: int, facts: Sequence[Fact]) -> None:
    def values(fact: Fact) -> Iterable[object]:
        return (dumps(value) if isinstance(value, dict) else value for value in fact[: len(_WRITTEN)])

    copy(connection, f"labels (task_id, {', '.join(_WRITTEN)})", ((task_id, *values(fact)) for fact in facts))


def remove(connection: Connection, job_id: int, place: Place, newest: int | None = None) -> None:
    """What people have said of one decision: all of it, or the newest few facts."""
    run(
        connection,
        """DELETE FROM labels WHERE id = ANY(ARRAY(
               SELECT id FROM labels WHERE job_id = :job AND position = :position AND slot = :slot
               ORDER BY stored_at DESC LIMIT :limit))""",
        job=job_id,
        limit=newest,
        **place._asdict(),
    )


def note_changes(connection: Connection, task_id: int, count: int = 1) -> None:
    """Have the sweep look at the task. A counter, since a flag that it clears could hide a later commit."""
    sql = "UPDATE tasks SET label_changes = label_changes + :count WHERE id = :id"
    run(connection, sql, count=count, id=task_id)


def facts(
    connection: Connection,
    task_id: int,
    question_id: int | None,
    digests: Collection[UUID] | None = None,
    *,
    content: bool,
) -> list[Fact]:
    """Of one question or all, and of some texts or all, oldest first. Without `content` they are quicker to read."""
    columns = [
        "NULL" if name in _CONTENT and not content else name if name in ("lane", "run") else f"l.{name}"
        for name in Fact._fields
    ]
    of_texts = "" if digests is None else "AND l.digest = ANY(CAST(:digests AS uuid[]))"
    found = run(
        connection,
        f"""SELECT {", ".join(columns)}
            FROM labels l LEFT JOIN jobs j ON j.id = l.job_id LEFT JOIN runs u USING (job_id, slot)
            WHERE l.task_id = :task AND l.question_id = coalesce(:question, l.question_id) {of_texts} ORDER BY l.id""",
        task=task_id,
        question=question_id,
        digests=f"{{{','.join(digest.hex for digest in digests or ())}}}",
    )
    return list(map(Fact._make, found.all()))


def imported_as(connection: Connection, external_id: str, task_id: int | None) -> list[tuple[str, UUID]]:
    """The task's name and the text's digest of a few labels that were imported under this id."""
    found = run(
        connection,
        """SELECT DISTINCT t.name, l.digest FROM labels l JOIN tasks t ON t.id = l.task_id
           WHERE l.external_id = :id AND l.job_id IS NULL AND t.id = coalesce(:task, t.id) ORDER BY 1 LIMIT 10""",
        id=external_id,
        task=task_id,
    )
    return [(name, digest) for name, digest in found]


def row_ids(connection: Connection, task_id: int) -> dict[tuple[int | None, int | None], str]:
    """By job and position, the producer's ids of the rows that people have answered."""
    found = run(
        connection,
        """SELECT job_id, position, r.external_id FROM labels l JOIN rows r USING (job_id, position)
           WHERE l.task_id = :task AND r.external_id IS NOT NULL""",
        task=task_id,
    )
    return {(job_id, position): own for job_id, position, own in found}


def sorted_rows(connection: Connection, question_id: int) -> Iterator[Sequence[Any]]:
    """Pages of the newest rows that a threshold of the question has accepted, or passed on as unsure."""
    return pages(
        connection,
        f"""
        SELECT r.text, r.question, r.options,
               CASE WHEN r.parsed IS NOT NULL THEN json_build_object('identity', r.parsed -> 'identity') END parsed
        FROM learners l JOIN jobs j USING (version_id) JOIN decisions d ON (d.job_id, d.slot) = (j.id, l.slot)
        JOIN rows r USING (job_id, position)
        WHERE l.question_id = {question_id:d} AND (d.state = 'accepted'
              OR d.reason IN ('low_confidence', 'unfamiliar', 'recalled', 'returned'))
        ORDER BY j.id DESC LIMIT {_SORTED_ROWS}
        """,
    )


def seen(connection: Connection, version: Version) -> set[UUID]:
    return set(run(connection, "SELECT digest FROM seen WHERE version_id = :id", id=version.id).scalars())


def note_seen(connection: Connection, version: Version, digests: Iterable[UUID]) -> None:
    added = run(
        connection,
        "INSERT INTO seen SELECT :version, unnest(CAST(:digests AS uuid[])) ON CONFLICT DO NOTHING",
        version=version.id,
        digests=sorted(digests),
    )
    if added.rowcount:
        note_changes(connection, version.task_id)


def answers(connection: Connection, question_id: int) -> set[str]:
    sql = "SELECT DISTINCT answer FROM labels WHERE question_id = :question"
    return set(run(connection, sql, question=question_id).scalars())


def left_out(connection: Connection, task_id: int, question_id: int, keys: list[str]) -> dict[str, int]:
    """The commonest answers that are not among `keys`, and how many texts have each as their last."""
    found = run(
        connection,
        """SELECT answer, count(*) FROM labels l
           WHERE task_id = :task AND question_id = :question AND answer <> ALL(CAST(:keys AS text[])) AND NOT EXISTS (
               SELECT FROM labels WHERE (task_id, digest) = (:task, l.digest) AND question_id = :question AND id > l.id)
           GROUP BY answer ORDER BY 2 DESC, 1 LIMIT 5""",
        task=task_id,
        question=question_id,
        keys=keys,
    )
    return dict(found.all())

"""Rows as their producer sent them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from pydantic_core import from_json
from sqlalchemy import Connection

from razbor.contracts.errors import NotFoundError
from razbor.contracts.keys import Reach
from razbor.contracts.row import Clues, Parsed
from razbor.store.database import copy, run
from razbor.store.ledger import reach as within
from razbor.store.ledger.places import OF_ROWS, of_rows


class NewRow(NamedTuple):
    """`cells`, `options`, `parsed` and `clues` are JSON."""

    position: int
    cells: str
    external_id: str | None = None
    text: str = ""
    question: str | None = None
    options: str | None = None
    parsed: str | None = None
    clues: str | None = None
    error: str | None = None


class StoredRow(NamedTuple):
    position: int
    external_id: str | None
    options: dict[str, str] | None
    cells_json: str
    # A page goes without the rest.
    text: str = ""
    question: str | None = None
    parsed: Parsed | None = None
    clues: Clues | None = None

    @property
    def cells(self) -> dict[str, Any]:
        """Parsed when asked for: a page of large rows, all parsed, would keep the garbage collector busy."""
        return cast(dict[str, Any], from_json(self.cells_json))


_OF_A_PAGE = "r.position, r.external_id, r.options, r.cells::text"


def add(connection: Connection, job_id: int, rows: Iterable[NewRow]) -> None:
    copy(connection, f"rows (job_id, {', '.join(NewRow._fields)})", ((job_id, *row) for row in rows))


def one(connection: Connection, job_id: int, position: int) -> StoredRow:
    sql = f"SELECT {_OF_A_PAGE}, text, question, parsed, clues FROM rows r WHERE job_id = :job AND position = :position"
    if (found := run(connection, sql, job=job_id, position=position).first()) is None:
        raise NotFoundError("The row has been erased.")
    return StoredRow(*found)


def page(connection: Connection, job_id: int, start: int, stop: int, reach: Reach) -> list[StoredRow]:
    found = run(
        connection,
        f"""SELECT {_OF_A_PAGE} FROM rows r JOIN jobs j ON j.id = r.job_id
            WHERE r.job_id = :job AND r.position >= :start AND r.position < :stop AND {within.of_rows(reach)}
            ORDER BY r.position""",
        job=job_id,
        start=start,
        stop=stop,
        **within.parameters(reach),
    )
    return [StoredRow(*row) for row in found.all()]


def find(
    connection: Connection,
    reach: Reach,
    external_id: str,
    task_id: int | None,
    job_id: int | None,
    position: int | None,
) -> list[tuple[int, int]]:
    """Job and position of the newest few rows that their producer calls by this id."""
    found = run(
        connection,
        f"""
        SELECT r.job_id, r.position
        FROM rows r JOIN jobs j ON j.id = r.job_id JOIN versions v ON v.id = j.version_id
        WHERE r.external_id = :id AND v.task_id = coalesce(:task, v.task_id) AND j.id = coalesce(:job, j.id)
          AND r.position = coalesce(:position, r.position) AND {within.of_rows(reach)}
        ORDER BY r.job_id DESC, r.position LIMIT 10
        """,
        id=external_id,
        task=task_id,
        job=job_id,
        position=position,
        **within.parameters(reach),
    )
    return [(job, position) for job, position in found]


def texts(connection: Connection, job_id: int, positions: Sequence[int]) -> list[str]:
    sql = f"SELECT text FROM rows WHERE {OF_ROWS} AND text <> '' ORDER BY position"
    return list(run(connection, sql, **of_rows(job_id, positions)).scalars())

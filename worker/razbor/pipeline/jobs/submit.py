"""Submitting a job: one transaction, one job per idempotency key."""

import hashlib
from collections.abc import Iterator, Sequence

from pydantic_core import to_json

from razbor.contracts import limits
from razbor.contracts.errors import ConflictError, InputError
from razbor.contracts.job import INTERACTIVE_ROWS, Lane
from razbor.contracts.keys import EVERYTHING, Reach
from razbor.contracts.table import Record, Table
from razbor.contracts.task import Task, TaskVersion
from razbor.contracts.validation import as_text, storable
from razbor.kinds import intake
from razbor.kinds.catalog import reader_of
from razbor.pipeline.learning.oversight import want_fit_if_due
from razbor.pipeline.tasks.versions import Given, check_reach, publish, version_of
from razbor.store.database import Database, dumps
from razbor.store.ledger import jobs, rejections, rows
from razbor.store.ledger.jobs import Baton, StoredJob
from razbor.store.ledger.rows import NewRow


class _Content:
    """Reads a table once, keeping its digest, its columns and its length."""

    def __init__(self, given: Given, table: Table) -> None:
        self._table = table
        task = given.task if isinstance(given, TaskVersion) else given
        sent = task if isinstance(task, str) else to_json(task.definition()).decode()
        self._hash = hashlib.sha256(dumps([sent, table.names.id, table.names.text]).encode())
        self._columns = dict.fromkeys(table.columns)
        self.rows = 0

    def records(self) -> Iterator[tuple[Record, str]]:
        for record in self._table.records:
            cells = intake.cells_json(record)
            self._hash.update(cells.encode())
            self.rows += 1
            if not record.cells.keys() <= self._columns.keys():
                self._columns |= dict.fromkeys(record.cells)
            yield record, cells

    def read(self, task: Task) -> Iterator[NewRow]:
        """A row that cannot be scored is stored with its error, and fails alone."""
        reader, names = reader_of(task), self._table.names
        if self._columns:
            reader.check_columns(self._columns)
        for position, (record, cells) in enumerate(self.records()):
            try:
                row = intake.checked(reader, record, names)
            except InputError as error:
                row_id = as_text(intake.id_of(record.cells, names))
                known_id = row_id[: limits.NAME_CHARACTERS] if isinstance(row_id, str) and row_id else None
                yield NewRow(position, cells, known_id, error=storable(f"line {record.line}: {error}"))
            else:
                kept = (None if own is None else dumps(own) for own in (row.options, row.parsed, row.clues))
                yield NewRow(position, cells, row.id, row.text, row.question, *kept)
        if self.rows:
            reader.check_columns(self._columns)

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    @property
    def columns(self) -> list[str]:
        return [storable(str(column)) for column in self._columns]


def submit(
    database: Database,
    task: Given,
    table: Table,
    *,
    default_model: str,
    key: str | None = None,
    lane: Lane | None = None,
    offered: Sequence[str] | None = None,
    reach: Reach = EVERYTHING,
) -> tuple[StoredJob, list[Baton]]:
    """A definition is published together with its job. A stored version serves this job alone."""
    content = _Content(task, table)
    check_reach(database, task, reach)
    if key is not None and (repeat := _repeat(database, key, reach, content)):
        return repeat
    version = version_of(database, task, default_model, offered, reach)
    with database.transaction() as connection:
        job_id = jobs.begin(connection, version.id, key, reach.sender)
        if job_id is not None:
            rows.add(connection, job_id, content.read(version.task))
            lane = lane or ("interactive" if content.rows <= INTERACTIVE_ROWS else "bulk")
            job = jobs.enqueue(
                connection, job_id, len(version.learners), content.digest, lane, content.columns
            )
            if key is not None and reach.sender is None:
                rejections.clear(connection, key)
            if isinstance(task, Task):
                publish(connection, version, by_admin=offered is None)
            elif not version.published:
                want_fit_if_due(connection, version)
            return job, [Baton(job.id, job.lane, job.baton)]
    # A rival took the key meanwhile.
    return submit(
        database, task, table, default_model=default_model, key=key, lane=lane, offered=offered, reach=reach
    )


def _repeat(
    database: Database, key: str, reach: Reach, content: _Content
) -> tuple[StoredJob, list[Baton]] | None:
    """The job that the key already names, if it was sent with this very content."""
    with database.transaction() as connection:
        job = jobs.by_key(connection, key, reach.sender)
    if job is None:
        return None
    for _ in content.records():
        pass
    if content.digest != job.digest:
        # An earlier key of this name may have had other tasks.
        with database.transaction() as connection:
            named = f"job {job.id}" if jobs.find(connection, job.id, reach) else "an earlier job"
        raise ConflictError(
            f"The idempotency key {key!r} belongs to {named}, which has another task or other rows. "
            "Use a new key for new content."
        )
    with database.transaction() as connection:
        return job, jobs.new_baton(connection, job.id)

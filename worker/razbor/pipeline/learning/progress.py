"""How far a fit has come: written by its worker, and read by whoever waits for it."""

import time
from contextlib import suppress

from sqlalchemy.exc import DBAPIError

from razbor.contracts import queues
from razbor.contracts.errors import UnavailableError
from razbor.contracts.validation import storable
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import fits
from razbor.store.service import workers

_COUNT_EVERY_SECONDS = 1.0


class StageWriter:
    """A stage may end in a colon and a count. Only the count is throttled, or a long stage could go unshown."""

    def __init__(self, database: Database, version_id: int) -> None:
        self._database, self._version_id = database, version_id
        self._title, self._next_count, self._broken = "", 0.0, False

    def __call__(self, stage: str) -> None:
        title = stage.partition(": ")[0]
        if self._broken or (title == self._title and time.monotonic() < self._next_count):
            return
        # After one failure the fit goes on untold, rather than wait for Postgres at every stage.
        self._broken = True
        with suppress(UnavailableError, DBAPIError), self._database.autocommit() as connection:
            fits.note_stage(connection, self._version_id, storable(stage))
            self._broken = False
        self._title, self._next_count = title, time.monotonic() + _COUNT_EVERY_SECONDS


def stage_of(database: Database, version: Version) -> str:
    """What the version's fit does, or waits for."""
    with database.transaction() as connection:
        running, alive = fits.running(connection), workers.alive(connection)
    if own := next((own for own in running if own.version_id == version.id), None):
        return own.stage or "starting"
    learners = [worker for worker in alive if queues.LEARN in worker.queues]
    able = [worker for worker in learners if worker.serves(queues.LEARN, version.model.name)]
    if learners and not able:
        return f"waiting for a worker that takes the model {version.model.name}"
    if running and len(running) >= len(able):
        return f"waiting for the fit of {running[0].task} ({running[0].stage or 'starting'})"
    return "waiting for a worker to start"

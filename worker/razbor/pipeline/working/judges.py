"""A worker process's loaded judges, and what it does about a load that kills it."""

import logging
from dataclasses import replace
from datetime import timedelta

from cachetools import LRUCache
from sqlalchemy import Connection

from razbor.contracts.errors import CalibrationError, ModelError, UnavailableError
from razbor.kinds.catalog import predictor_of
from razbor.kinds.judge import Judge
from razbor.store import notices
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, fits
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger import jobs
from razbor.store.ledger.jobs import StoredJob
from razbor.store.patience import despite_outages
from razbor.store.service import loads

logger = logging.getLogger(__name__)

_KEPT = 8
_FATAL_LOADS = 3
_REST_AFTER_FATAL_LOADS = timedelta(minutes=1)

Loaded = tuple[Judge, dict[int, Fitted]]
"""With its calibration's guards, by slot."""


def load_subject(version: Version) -> str:
    """What a load is counted under. Calls have no stored version, and share their model."""
    return f"version {version.id}" if version.id else f"model {version.model}"


class Judges:
    def __init__(self, database: Database, embedder: str) -> None:
        self._database, self._embedder = database, embedder
        self._judges: LRUCache[tuple[str, int | None], Loaded] = LRUCache(_KEPT)

    def ready(self, job: StoredJob, version: Version) -> Loaded | None:
        """None while loading rests, or if the calibration had to be set aside."""
        key = load_subject(version), version.calibration
        try:
            if key not in self._judges:
                return self._judges[key] if self._load_first(job, version) else None
            if job.call is not None:
                return self._loaded_judge(version)
            try:
                self._judges[key][0].load()
            except ModelError:
                # A new judge looks for the cause.
                del self._judges[key]
                return self.ready(job, version)
        except CalibrationError as error:
            self._set_aside(version, str(error))
            return None
        return self._judges[key]

    def _set_aside(self, version: Version, fault: str) -> None:
        """The labels are all there, so they give another."""
        with self._database.transaction() as connection:
            if calibrations.set_aside(connection, version, fault):
                logger.warning("calibration.set_aside", extra={"task": version.task.name, "cause": fault})
                fits.want(connection, version.id)

    def _load_first(self, job: StoredJob, version: Version) -> bool:
        """Load what is new to this process, unless loading rests. A death in a later load leads here too.

        The attempt is counted beforehand, since a death may leave nobody to report it. Of processes that
        load side by side only one counts, so that one kill of their worker is one death.
        """
        subject = load_subject(version)
        with self._database.try_lock(f"load {subject}") as first:
            with self._database.transaction() as connection:
                attempts, age = loads.unfinished(connection, subject)
                # A job without an error is new, or someone has come to wait for it: the cause may be gone.
                if job.error and age < _REST_AFTER_FATAL_LOADS:
                    return False
                if first and attempts >= _FATAL_LOADS:
                    _block(connection, job, version)
                    return False
                if first:
                    loads.note(connection, subject, attempts + 1)
            try:
                self._judges[subject, version.calibration] = self._loaded_judge(version)
            except (CalibrationError, ModelError, UnavailableError):
                despite_outages(lambda: self._outlived_load(version))
                raise
            despite_outages(lambda: self._outlived_load(version))
        return True

    def _outlived_load(self, version: Version) -> None:
        with self._database.transaction() as connection:
            loads.forget(connection, load_subject(version))

    def _loaded_judge(self, version: Version) -> Loaded:
        fitted = {}
        if version.calibration is not None:
            with self._database.transaction() as connection:
                fitted = calibrations.fitted(connection, version)
        judge = predictor_of(version.task).judge(self._database, version, fitted, self._embedder)
        judge.load()
        return judge, {slot: replace(own, state=b"") for slot, own in fitted.items()}


def _block(connection: Connection, job: StoredJob, version: Version) -> None:
    error = (
        f"Loading the model {version.model.name} for task {version.task.name!r} keeps killing the worker's "
        "process, most likely for lack of memory. Give the worker more, or lower RAZBOR_PROCESSES; its log "
        "shows each crash. The rows stay queued, and workers try again every minute."
    )
    logger.warning("job.blocked", extra={"job": job.id, "cause": error})
    jobs.block_all(connection, job, error)
    # Leaves room for one more attempt.
    loads.note(connection, load_subject(version), _FATAL_LOADS - 1)
    notices.send(connection)

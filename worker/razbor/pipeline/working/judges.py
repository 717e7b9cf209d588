"""A worker process's loaded judges, and what it does about a load that kills it."""

import logging
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from cachetools import LRUCache
from sqlalchemy import Connection

from razbor.contracts.errors import CalibrationError, ModelError, UnavailableError
from razbor.contracts.model import NO_EMBEDDER, ModelRef
from razbor.kinds import kind_of
from razbor.kinds.judge import Judge
from razbor.scoring.checkpoints import locate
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

Loaded = tuple[Judge, Fitted]
"""With its calibration's guards."""


class Judges:
    def __init__(self, database: Database, embedder: str) -> None:
        self._database, self._embedder = database, embedder
        self._judges: LRUCache[tuple[int, int | None], Loaded] = LRUCache(_KEPT)

    def ready(self, job: StoredJob, version: Version) -> Loaded | None:
        """None while loading rests, or if the calibration had to be set aside."""
        key = version.id, version.calibration
        try:
            if key not in self._judges and not self._load_first(job, version):
                return None
            self._load(version, *self._judges[key])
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
        with self._database.try_lock("load", version.id) as first:
            with self._database.transaction() as connection:
                attempts, age = loads.unfinished(connection, version.id)
                # A job without an error is new, or someone has come to wait for it: the cause may be gone.
                if job.error and age < _REST_AFTER_FATAL_LOADS:
                    return False
                if first and attempts >= _FATAL_LOADS:
                    _block(connection, job, version)
                    return False
                if first:
                    loads.note(connection, version.id, attempts + 1)
            try:
                self._judges[version.id, version.calibration] = self._loaded_judge(version)
            except (CalibrationError, ModelError, UnavailableError):
                despite_outages(lambda: self._outlived_load(version))
                raise
            despite_outages(lambda: self._outlived_load(version))
        return True

    def _outlived_load(self, version: Version) -> None:
        with self._database.transaction() as connection:
            loads.forget(connection, version.id)

    def _loaded_judge(self, version: Version) -> Loaded:
        fitted = None
        if version.calibration is not None:
            with self._database.transaction() as connection:
                fitted = calibrations.fitted(connection, version.task_id, version.calibration)
        judge = kind_of(version.task).judge(self._database, version, fitted)
        guards = replace(fitted, state=b"") if fitted else Fitted(b"")
        self._load(version, judge, guards)
        return judge, guards

    def _load(self, version: Version, judge: Judge, fitted: Fitted) -> None:
        try:
            judge.load()
        except ModelError as error:
            if fitted.embedder is not None and self._is_replaced(version, fitted.embedder):
                raise CalibrationError(
                    f"Its embedder, {fitted.embedder.name}, was changed or replaced."
                ) from error
            raise

    def _is_replaced(self, version: Version, embedder: ModelRef) -> bool:
        """Only then will a refit help. One that merely cannot be had here must not cost others the calibration."""
        name = locate.embedder_for(version.model, self._embedder)
        if name == NO_EMBEDDER:
            return True
        now = (
            locate.resolve_embedder(name)
            if Path(name).expanduser().is_dir() or name != embedder.name
            else embedder
        )
        return now != embedder


def _block(connection: Connection, job: StoredJob, version: Version) -> None:
    error = (
        f"Loading the model {version.model.name} for task {version.task.name!r} keeps killing the worker's "
        "process, most likely for lack of memory. Give the worker more, or lower RAZBOR_PROCESSES; its log "
        "shows each crash. The rows stay queued, and workers try again every minute."
    )
    logger.warning("job.blocked", extra={"job": job.id, "cause": error})
    jobs.block_all(connection, version.id, error)
    # Leaves room for one more attempt.
    loads.note(connection, version.id, _FATAL_LOADS - 1)
    notices.send(connection)

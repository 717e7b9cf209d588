"""Comparing a job's texts with the labels, before any of its rows is accepted."""

import logging
import random
from dataclasses import dataclass

from cachetools import LRUCache

from razbor.deciding.promise.novelty import (
    LEAST_TEXTS,
    MATTERS,
    NO_NOVELTY,
    READ_CHARACTERS,
    SAMPLE,
    Novelty,
    novelty,
)
from razbor.kinds.task_labels import labels_for
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, labels
from razbor.store.ledger import runs
from razbor.store.ledger.jobs import StoredJob

logger = logging.getLogger(__name__)

# A smaller job shows too little by itself. Such jobs are a stream, whose newest rows are checked now and then.
OWN_CHECK_ROWS = 100
STREAM_ROWS, STREAM_CHECK_EVERY = 300, 50
# In standard errors. A stream is checked again and again, so it takes more to start a hold, and less to go on.
JOB_ALARM, STREAM_ALARM, STREAM_STILL = 2.2, 3.0, 1.5


@dataclass(frozen=True)
class _Reference:
    texts: list[str]
    answers: list[str]


class Screening:
    """One per worker process."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._references: LRUCache[tuple[int, int | None], _Reference] = LRUCache(8)

    def run_of(self, job: StoredJob, version: Version) -> int | None:
        """The run that the job is in, if it needs a threshold of its own."""
        if job.screened or version.threshold is None or version.task.shared_options is None:
            return job.run
        if job.total >= OWN_CHECK_ROWS:
            run = job.id if self._novelty(version, self._sample(job)).matters(JOB_ALARM) else None
        elif (run := self._stream_run(job, version)) is None or job.id < run or self._is_usual(job, version):
            # Not noted, since a single row must not pay for a write.
            return None
        with self._database.transaction() as connection:
            return runs.set_screened(connection, job, run)

    def _sample(self, job: StoredJob) -> list[str]:
        """From all of the job, since a file may be sorted. Every worker draws the same."""
        positions = random.Random(job.id).sample(range(job.total), min(job.total, SAMPLE))
        with self._database.transaction() as connection:
            return runs.sample(connection, job.id, positions)

    def _stream_run(self, job: StoredJob, version: Version) -> int | None:
        with self._database.transaction() as connection:
            if runs.unchecked_stream_rows(connection, version, job, OWN_CHECK_ROWS) < STREAM_CHECK_EVERY:
                return version.stream_run
            texts = runs.stream(connection, version, job, OWN_CHECK_ROWS, STREAM_ROWS)
        unlike = self._novelty(version, texts).matters(
            STREAM_ALARM if version.stream_run is None else STREAM_STILL
        )
        with self._database.transaction() as connection:
            if unlike and version.stream_run is None and version.task.review.audit_share:
                runs.join_stream_run(connection, version, job, OWN_CHECK_ROWS, STREAM_ROWS // 2)
            return runs.set_stream(connection, version, job, unlike=unlike)

    def _is_usual(self, job: StoredJob, version: Version) -> bool:
        """A small file that is plainly like the labels need not wait for the odd ones before it."""
        if job.total < LEAST_TEXTS:
            return False
        found = self._novelty(version, self._sample(job))
        return found is not NO_NOVELTY and found.share < MATTERS / 2

    def _novelty(self, version: Version, texts: list[str]) -> Novelty:
        key = version.id, version.calibration
        if key not in self._references:
            self._references[key] = self._reference(version)
        found = novelty(self._references[key].texts, self._references[key].answers, texts)
        logger.debug("job.screened", extra={"task": version.task.name, "novelty": found.share})
        return found

    def _reference(self, version: Version) -> _Reference:
        """Fair labels that the calibration knows: the newest answers first, then history at random."""
        with self._database.transaction() as connection:
            calibration = calibrations.active(connection, version)
            known = [
                label
                for label in labels_for(connection, version, content=False)
                if calibration
                and (label.requests[0].stored_at or calibration.created_at) <= calibration.created_at
            ]
            fair = [label for label in known if label.fair] or known
            chosen = [label for label in fair if label.fact.job_id is not None][-SAMPLE // 2 :]
            taken = {label.digest for label in chosen}
            others = sorted(
                (label for label in fair if label.digest not in taken), key=lambda own: own.digest
            )
            chosen += others[: SAMPLE - len(chosen)]
            facts = labels.facts(connection, version.task_id, [own.digest for own in chosen], content=True)
        texts = {fact.digest: fact.text[:READ_CHARACTERS] for fact in facts}
        return _Reference(
            [texts.get(label.digest, "") for label in chosen], [label.answer for label in chosen]
        )

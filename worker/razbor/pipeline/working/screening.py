"""Comparing a job's texts with the labels, before any of its rows is accepted."""

import logging
import random
from dataclasses import dataclass
from uuid import UUID

from cachetools import LRUCache

from razbor.deciding.promise.mix import has_quota
from razbor.deciding.promise.novelty import (
    LEAST_TEXTS,
    MATTERS,
    NO_NOVELTY,
    READ_CHARACTERS,
    SAMPLE,
    Novelty,
    novelty,
)
from razbor.pipeline.learning.lessons import open_changes
from razbor.pipeline.learning.task_labels import labels_for
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning import calibrations, labels
from razbor.store.ledger import rows, runs
from razbor.store.ledger.jobs import StoredJob

logger = logging.getLogger(__name__)

# A smaller job shows too little by itself. Such jobs are a stream, whose newest rows are checked now and then.
OWN_CHECK_ROWS = 100
STREAM_ROWS, STREAM_CHECK_EVERY = 300, 50
# In standard errors. A stream is checked again and again, so it takes more to start a hold, and less to go on.
JOB_ALARM, STREAM_ALARM, STREAM_STILL = 2.2, 3.0, 1.5
# A history with a quota for each option skews the threshold while it is this share of the fair labels.
_SKEWING_SHARE = 1 / 3


@dataclass(frozen=True)
class _Reference:
    texts: list[str]
    answers: list[str]
    digests: frozenset[UUID]
    quota: bool


class Screening:
    """One per worker process."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._references: LRUCache[tuple[int, int | None], list[_Reference]] = LRUCache(8)

    def runs_of(self, job: StoredJob, version: Version) -> dict[int, int]:
        """By slot, the run that the job is in, for the questions that need a threshold of its own."""
        if not job.screened and _screened_for(version):
            self._screen(job, version)
        with self._database.autocommit() as connection:
            return runs.of_job(connection, job.id)

    def _screen(self, job: StoredJob, version: Version) -> None:
        if job.total >= OWN_CHECK_ROWS:
            own_run = job.id if self._is_unlike(version, self._sample(job), JOB_ALARM) else None
        elif (
            (own_run := self._stream_run(job, version)) is None
            or job.id < own_run
            or self._is_usual(job, version)
        ):
            # Not noted, since a single row must not pay for a write.
            return
        with self._database.transaction() as connection:
            runs.set_screened(connection, job, own_run, [own.slot for own in _guarded(version)])

    def _sample(self, job: StoredJob) -> list[str]:
        """From all of the job, since a file may be sorted. Every worker draws the same."""
        positions = random.Random(job.id).sample(range(job.total), min(job.total, SAMPLE))
        with self._database.transaction() as connection:
            return rows.texts(connection, job.id, positions)

    def _stream_run(self, job: StoredJob, version: Version) -> int | None:
        with self._database.transaction() as connection:
            if runs.unchecked_stream_rows(connection, version, job, OWN_CHECK_ROWS) < STREAM_CHECK_EVERY:
                return version.stream_run
            texts = runs.stream(connection, version, job, OWN_CHECK_ROWS, STREAM_ROWS)
        unlike = self._is_unlike(version, texts, STREAM_ALARM if version.stream_run is None else STREAM_STILL)
        audited = [own.slot for own in _screened_for(version) if own.question.review.audit_share]
        with self._database.transaction() as connection:
            if unlike and version.stream_run is None and audited:
                runs.join_stream_run(connection, version, job, audited, OWN_CHECK_ROWS, STREAM_ROWS // 2)
            return runs.set_stream(connection, version, job, unlike=unlike)

    def _is_usual(self, job: StoredJob, version: Version) -> bool:
        """A small file that is plainly like the labels need not wait for the odd ones before it."""
        if job.total < LEAST_TEXTS:
            return False
        found = self._novelties(version, self._sample(job))
        return all(own is not NO_NOVELTY and own.share < MATTERS / 2 for own in found)

    def _is_unlike(self, version: Version, texts: list[str], alarm: float) -> bool:
        return any(own.matters(alarm) for own in self._novelties(version, texts))

    def _novelties(self, version: Version, texts: list[str]) -> list[Novelty]:
        key = version.id, version.calibration
        if key not in self._references:
            self._references[key] = self._distinct_references(version)
        found = [novelty(own.texts, own.answers, texts, quota=own.quota) for own in self._references[key]]
        logger.debug(
            "job.screened", extra={"task": version.task.name, "novelty": [own.share for own in found]}
        )
        return found

    def _distinct_references(self, version: Version) -> list[_Reference]:
        """Questions mostly have labels of the same texts. Each test is one more chance of a false alarm."""
        distinct: list[_Reference] = []
        # Texts are compared within their option, which takes many labels of each.
        for learner in sorted(_screened_for(version), key=lambda own: len(own.question.shared_options or ())):
            own = self._reference(version, learner)
            if all(2 * len(own.digests & other.digests) < len(other.digests) for other in distinct):
                distinct.append(own)
        return distinct

    def _reference(self, version: Version, learner: Learner) -> _Reference:
        """Fair labels that the calibration knows: the newest answers first, then history at random."""
        with self._database.transaction() as connection:
            calibration = calibrations.active(connection, learner)
            found = labels_for(connection, version, learner, content=False)
            # Requests of a removed option are nothing new, and the watch for that change holds them.
            known = [
                label
                for label in (*open_changes(connection, version, learner, found)[1], *found)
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
            digests = frozenset(label.digest for label in chosen)
            facts = labels.facts(connection, version.task_id, learner.question_id, digests, content=True)
        texts = {fact.digest: fact.text[:READ_CHARACTERS] for fact in facts}
        history = [own.answer for label in fair for own in label.requests if own.job_id is None]
        return _Reference(
            [texts.get(label.digest, "") for label in chosen],
            [label.answer for label in chosen],
            digests,
            quota=len(history) >= _SKEWING_SHARE * len(fair) and has_quota(history),
        )


def _guarded(version: Version) -> list[Learner]:
    """A job that is unlike the labels is so for all of these, also those that get a threshold only later."""
    return [own for own in version.learners if own.question.review.target and own.question.shared_options]


def _screened_for(version: Version) -> list[Learner]:
    return [own for own in _guarded(version) if own.threshold is not None]

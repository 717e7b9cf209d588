"""A worker's turn at a job: claim rows under a lease, decide them outside any transaction, record them once."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from sqlalchemy import Connection

from razbor.contracts import queues
from razbor.contracts.errors import ModelError, NotFoundError, UnavailableError
from razbor.contracts.model import DEFAULT_EMBEDDER, ModelRef
from razbor.kinds.judge import Batch, Judge
from razbor.pipeline.jobs import calls
from razbor.pipeline.learning.oversight import audit_share
from razbor.pipeline.learning.task_labels import labels_of_rows
from razbor.pipeline.working import pace
from razbor.pipeline.working.decide import Rules, decide, failures
from razbor.pipeline.working.judges import Judges, load_subject
from razbor.pipeline.working.screening import Screening
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger import decisions, feed, jobs, pending, transitions
from razbor.store.ledger.jobs import Baton, StoredJob
from razbor.store.ledger.pending import DueRow
from razbor.store.ledger.transitions import Ruling
from razbor.store.patience import despite_outages
from razbor.store.reviewing import reviews
from razbor.store.service import loads, workers

logger = logging.getLogger(__name__)

_BUDGET_WINDOW_ROWS = 2_000
_AUDIT_SHARE_SECONDS = 1.0
_RENEWALS_PER_LEASE = 4
_HAND_OVER_SECONDS = 0.05


@dataclass(frozen=True)
class _Claim:
    rows: Sequence[DueRow]
    sound: Sequence[DueRow]
    """The rows that can be scored; `batch` is theirs."""
    batch: Batch
    weight: int
    more: bool


class BatchWorker:
    """One per worker process; it keeps what is worth remembering between turns."""

    def __init__(
        self,
        database: Database,
        lease: timedelta,
        pass_on: Callable[[Baton], None],
        only_models: Sequence[str] = (),
        embedder: str = DEFAULT_EMBEDDER,
    ) -> None:
        self._database = database
        self._lease = lease
        self._pass_on = pass_on
        self._only_models = only_models
        self._pace_of = lru_cache(maxsize=64)(lambda _job, _calibration: pace.Pace())
        self._judges = Judges(database, embedder)
        self._screening = Screening(database)
        self._tried: set[ModelRef] = set()
        self._audit_shares: dict[tuple[int, int], tuple[float, float]] = {}

    def take_turn(self, job_id: int, baton: int, token: str) -> None:
        # A System One call may be erased at any moment, and then nobody wants its rows.
        with suppress(NotFoundError):
            try:
                self._take_turn(job_id, baton, token)
            except ModelError as error:
                # Not the rows' fault: they wait, the sweep tries again, and `status` says why.
                logger.warning("job.blocked", extra={"job": job_id, "cause": str(error)})
                with self._database.transaction() as connection:
                    jobs.set_error(connection, job_id, str(error))
                    pending.give_back(connection, token, crashed=False)
                    notices.send(connection)
            except UnavailableError:
                # Nor is an outage, so the claim must not count. It may hold even if its commit seemed to fail.
                despite_outages(lambda: self._give_back(token), float("inf"))

    def _give_back(self, token: str) -> None:
        with self._database.transaction() as connection:
            pending.give_back(connection, token, crashed=False)

    def _take_turn(self, job_id: int, baton: int, token: str) -> None:
        with self._database.transaction() as connection:
            job = jobs.by_id(connection, job_id)
            version = (
                tasks.version(connection, job.version_id) if job.call is None else calls.version_of(job.call)
            )
            awaits_first_fit = job.lane == "bulk" and version.calibration is None and version.fit_owed
            if not job.remaining or awaits_first_fit:
                return
            audit_shares = [self._audit_share(connection, version, learner) for learner in version.learners]
            recent = _recent_confidences(connection, version)
        to_pass = baton == job.baton
        if self._only_models and version.model.name not in self._only_models:
            if to_pass:
                self._hand_over(job, version)
            return
        if to_pass and job.remaining > 1 and version.model not in self._tried:
            # Let the other processes load the model meanwhile. Once only, or a failing load would spin.
            self._tried.add(version.model)
            self._pass_on(Baton(job.id, job.lane, baton))
            to_pass = False
        if (loaded := self._judges.ready(job, version)) is None:
            return
        judge, fitted = loaded
        runs, rules = self._screening.runs_of(job, version), []
        for learner, share in zip(version.learners, audit_shares, strict=True):
            guards = fitted.get(learner.slot, Fitted(b""))
            # With no audits the user has chosen to trust the labels: an unlike job is warned of, and not held.
            run = runs.get(learner.slot) if share else None
            rules.append(Rules(learner, job.lane, run, guards, share, recent[learner.slot]))

        started = time.monotonic()
        job_pace = self._pace_of(job.id, version.calibration)
        with self._database.transaction() as connection:
            claim = _claim(connection, job, version, judge, job_pace)
            if claim is None:
                return
            pending.lease(connection, job.id, [row.position for row in claim.rows], token, self._lease)
        if to_pass and claim.more:
            self._pass_on(Baton(job.id, job.lane, baton))
        with self._keeping_lease(token):
            rulings = _failures(version, claim.rows)
            if claim.sound:
                rulings += decide(version, rules, claim.sound, claim.batch.verdicts(len(claim.sound)))
            despite_outages(lambda: self._record(job, version, claim, rulings, token))
        seconds = time.monotonic() - started
        job_pace.learn(len(claim.rows), claim.weight, seconds)
        logger.debug("batch.recorded", extra={"job": job.id, "rows": len(claim.rows), "seconds": seconds})

    def _hand_over(self, job: StoredJob, version: Version) -> None:
        """With no live worker for the model the message is dropped, or it would hold up ours for good."""
        with self._database.transaction() as connection:
            others = workers.alive(connection)
        if any(other.serves(queues.of_lane(job.lane), version.model.name) for other in others):
            self._pass_on(Baton(job.id, job.lane, job.baton))
            # Lets that worker reach the message before this one asks again.
            time.sleep(_HAND_OVER_SECONDS)

    def _audit_share(self, connection: Connection, version: Version, learner: Learner) -> float:
        policy, key = learner.question.review, (learner.version_id, learner.slot)
        if (
            policy.target is None
            or not (learner.threshold or learner.pool_thresholds)
            or not policy.audit_share
        ):
            return policy.audit_share
        share, good_until = self._audit_shares.get(key, (0.0, 0.0))
        if time.monotonic() > good_until:
            share = audit_share(connection, version, learner)
            self._audit_shares[key] = share, time.monotonic() + _AUDIT_SHARE_SECONDS
        return share

    @contextmanager
    def _keeping_lease(self, token: str) -> Iterator[None]:
        """Renewal lets the lease be short, so a dead worker's rows come back soon however long a row takes."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(self._lease.total_seconds() / _RENEWALS_PER_LEASE):
                # If the lease lapses meanwhile, the token decides who records the rows.
                with suppress(UnavailableError), self._database.transaction() as connection:
                    pending.renew(connection, token, self._lease)

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _record(
        self, job: StoredJob, version: Version, claim: _Claim, rulings: list[Ruling], token: str
    ) -> None:
        """Safe to repeat: only rows that still carry the token are written, and writing removes them."""
        with self._database.transaction() as connection:
            claim.batch.save(connection)
            jobs.by_id(connection, job.id, lock=True)
            mine = pending.take(connection, job.id, [row.position for row in claim.rows], token)
            jobs.count_down(connection, job.id, len(mine))
            # While one process gets on, the deaths of others do not stop the job.
            loads.forget(connection, load_subject(version))
            again = {row.position for row in claim.rows if row.again is not None} & mine
            # A person may have taken such a row since it was queued.
            free = reviews.lock_rows(connection, job.id, sorted(again)) if again else set()
            wanted = [
                own
                for own in rulings
                if own.position in mine and (own.was != "review" or own.position in free)
            ]
            recorded = transitions.record(connection, job.id, job.lane, version.id, wanted)
            # A retry may have queued more of a row than this claim saw.
            if again and (unmade := decisions.queued(connection, job.id, sorted(again))):
                jobs.count_down(connection, job.id, -pending.add(connection, job.id, unmade))
            notices.send(connection)
            if job.call is None:
                reviews.follow(
                    connection,
                    job.id,
                    version,
                    {own.position for own in recorded if "review" in (own.was, own.state)},
                )
                feed.publish(
                    connection, job.id, sorted(own.place for own in recorded if own.state != own.was)
                )


def _claim(
    connection: Connection, job: StoredJob, version: Version, judge: Judge, job_pace: pace.Pace
) -> _Claim | None:
    due = pending.lock_due(connection, job.id, job_pace.rows + 1)
    if not due:
        return None
    rows = pace.claimable(due[: job_pace.rows])
    sound = [row for row in rows if row.error is None and not pace.is_poison(row)]
    batch = judge.batch(
        connection, sound, lambda: labels_of_rows(connection, version, sound), cache=job.call is None
    )
    count = job_pace.count(batch.weights)
    if count < len(sound):
        rows = [row for row in rows if row.position < sound[count].position]
    return _Claim(rows, sound[:count], batch, sum(batch.weights[:count]), more=len(rows) < len(due))


def _failures(version: Version, rows: Sequence[DueRow]) -> list[Ruling]:
    poisoned = "it crashed its worker every time it was tried, also alone"
    failed = (row for row in rows if row.error or pace.is_poison(row))
    return [ruling for row in failed for ruling in failures(version, row, row.error or poisoned)]


def _recent_confidences(connection: Connection, version: Version) -> list[list[float]]:
    """By slot, for a budget. Confidences from another calibration are on another scale."""
    budgeted = any(own.question.review.budget is not None for own in version.learners)
    recent = (
        decisions.recent(connection, version.id, _BUDGET_WINDOW_ROWS * len(version.learners))
        if budgeted
        else ()
    )
    return [
        [
            own.confidence
            for own in recent
            if (own.slot, own.calibration) == (learner.slot, learner.calibration)
        ]
        for learner in version.learners
    ]
